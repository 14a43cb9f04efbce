//! A faster `memcmp`, which is behind every string comparison and map look-up in a plugin.
//!
//! The standard one for WebAssembly takes a byte at a time, and the time limit is checked at each
//! turn of a loop. That costs an eighth of a call.

#![allow(unsafe_code, reason = "it replaces a C function")]

/// # Safety
///
/// Both pointers must be valid for reading `length` bytes.
#[cfg_attr(target_arch = "wasm32", unsafe(no_mangle))]
unsafe extern "C" fn memcmp(a: *const u8, b: *const u8, length: usize) -> i32 {
    // SAFETY: every read is within the first `length` bytes.
    unsafe {
        let byte = |at| i32::from(*a.add(at)) - i32::from(*b.add(at));
        let four = |at| {
            a.add(at).cast::<u32>().read_unaligned() ^ b.add(at).cast::<u32>().read_unaligned()
        };
        if length == 0 {
            return 0;
        }
        if byte(0) != 0 {
            return byte(0);
        }
        if length < 4 {
            return if byte(length / 2) != 0 { byte(length / 2) } else { byte(length - 1) };
        }
        let mut at = 0;
        while at + 4 < length && four(at) == 0 {
            at += 4;
        }
        // The last four bytes may overlap bytes that are known to be equal.
        at = at.min(length - 4);
        byte(at + (four(at).to_le().trailing_zeros() as usize / 8).min(3))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn it_orders_as_slices_do_wherever_the_first_differences_are() {
        for length in 0..=20 {
            for (first, second) in (0..=length).flat_map(|i| (i..=length).map(move |j| (i, j))) {
                let (mut a, mut b) = ([7_u8; 21], [7_u8; 21]);
                (b[second], a[first]) = (255, 200);
                for (a, b) in [(&a[..length], &b[..length]), (&b[..length], &a[..length])] {
                    // SAFETY: both slices have this length.
                    let found = unsafe { super::memcmp(a.as_ptr(), b.as_ptr(), length) };
                    assert_eq!(found.cmp(&0), a.cmp(b), "{a:?} {b:?}");
                }
            }
        }
    }
}
