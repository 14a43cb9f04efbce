//! A global allocator with a free list for each small size, in front of the standard one.
//!
//! Handling JSON is mostly making and dropping small strings and nodes, on which the standard
//! allocator for WebAssembly spends a quarter of a call. Small blocks are reused, but never merged.

#![allow(unsafe_code, reason = "it is an allocator")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr::null_mut;

const STEP: usize = 16;
const CLASSES: usize = 64;
const CHUNK: Layout = match Layout::from_size_align(32 << 10, STEP) {
    Ok(layout) => layout,
    Err(_) => unreachable!(),
};

#[cfg(all(target_arch = "wasm32", not(target_feature = "atomics")))]
#[global_allocator]
static ALLOCATOR: FreeListAllocator = FreeListAllocator::new();

// SAFETY: without the atomics feature, a WebAssembly instance has one thread.
#[cfg(all(target_arch = "wasm32", not(target_feature = "atomics")))]
unsafe impl Sync for FreeListAllocator {}

/// Abandons the blocks that `configure` freed, so that a call writes to a few adjacent pages. Each
/// page that a call writes to must be restored for the next one.
#[cfg(target_arch = "wasm32")]
pub(super) fn forget_free_blocks() {
    #[cfg(not(target_feature = "atomics"))]
    ALLOCATOR.free.iter().for_each(|list| list.set(null_mut()));
}

struct FreeListAllocator {
    /// The head of each size class's free list. A free block starts with the address of the next.
    free: [Cell<*mut u8>; CLASSES],
    /// The part of the newest chunk that has never been handed out.
    fresh: Cell<*mut u8>,
    fresh_bytes: Cell<usize>,
}

impl FreeListAllocator {
    const fn new() -> Self {
        Self {
            free: [const { Cell::new(null_mut()) }; CLASSES],
            fresh: Cell::new(null_mut()),
            fresh_bytes: Cell::new(0),
        }
    }

    #[cold]
    fn add_chunk(&self) -> bool {
        // SAFETY: the layout's size is not zero.
        let chunk = unsafe { System.alloc(CHUNK) };
        self.fresh.set(chunk);
        self.fresh_bytes.set(if chunk.is_null() { 0 } else { CHUNK.size() });
        !chunk.is_null()
    }
}

fn class_of(size: usize, align: usize) -> Option<usize> {
    Some(size.wrapping_sub(1) / STEP).filter(|class| *class < CLASSES && align <= STEP)
}

// SAFETY: a block of a class is `STEP`-aligned, as large as any size in that class, and either handed
// out or on that class's list. A layout always maps to the same class, or always to `System`.
unsafe impl GlobalAlloc for FreeListAllocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let Some(class) = class_of(layout.size(), layout.align()) else {
            // SAFETY: the caller guarantees that the layout's size is not zero.
            return unsafe { System.alloc(layout) };
        };
        let reused = self.free[class].get();
        if !reused.is_null() {
            // SAFETY: `dealloc` wrote the address of the next free block into this one.
            self.free[class].set(unsafe { reused.cast::<*mut u8>().read() });
            return reused;
        }
        let size = (class + 1) * STEP;
        if self.fresh_bytes.get() < size && !self.add_chunk() {
            return null_mut();
        }
        self.fresh_bytes.set(self.fresh_bytes.get() - size);
        self.fresh.replace(self.fresh.get().wrapping_add(size))
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match class_of(layout.size(), layout.align()) {
            // SAFETY: the block is no longer in use, and is large and aligned enough for a pointer.
            Some(class) => unsafe {
                block.cast::<*mut u8>().write(self.free[class].replace(block))
            },
            // SAFETY: `System` allocated the block with this layout.
            None => unsafe { System.dealloc(block, layout) },
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        match [layout.size(), size].map(|size| class_of(size, layout.align())) {
            // SAFETY: `System` allocated the block with this layout.
            [None, None] => unsafe { System.realloc(block, layout, size) },
            [old, new] if old == new => block,
            // SAFETY: the caller promises that the new layout is valid, and the blocks are distinct.
            _ => unsafe {
                let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                if !moved.is_null() {
                    moved.copy_from_nonoverlapping(block, layout.size().min(size));
                    self.dealloc(block, layout);
                }
                moved
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn blocks_are_aligned_and_keep_their_contents(
            requests in prop::collection::vec((0..24_usize, 1..1200_usize, 0..7_u32, any::<bool>()), 0..400),
        ) {
            let (allocator, mut slots) = (FreeListAllocator::new(), [None::<(*mut u8, Layout)>; 24]);
            for (slot, size, shift, resize) in requests {
                // SAFETY: each block is used with the layout that it was made with, until it is freed.
                unsafe {
                    let holds_its_mark = |block: *mut u8, length| {
                        std::slice::from_raw_parts(block, length).iter().all(|byte| *byte == slot as u8)
                    };
                    let (block, align) = match slots[slot].take() {
                        Some((block, old)) if resize => {
                            let block = allocator.realloc(block, old, size);
                            prop_assert!(holds_its_mark(block, size.min(old.size())));
                            (block, old.align())
                        }
                        Some((block, old)) => {
                            prop_assert!(holds_its_mark(block, old.size()));
                            allocator.dealloc(block, old);
                            continue;
                        }
                        None => (allocator.alloc(Layout::from_size_align(size, 1 << shift).unwrap()), 1 << shift),
                    };
                    prop_assert_eq!(block.addr() % align, 0);
                    block.write_bytes(slot as u8, size);
                    slots[slot] = Some((block, Layout::from_size_align(size, align).unwrap()));
                }
            }
        }
    }
}
