//! Makes the allocator give freed memory back at once. A guest's memory does not come from it, and so
//! would come on top of whatever it has kept.

#![allow(unsafe_code, reason = "mimalloc has no safe binding for this")]

use libmimalloc_sys::{mi_option_purge_delay, mi_option_set_default};

pub fn keep_little() {
    // SAFETY: it stores one number, and is called before the controller starts its threads.
    unsafe { mi_option_set_default(mi_option_purge_delay, 0) }
}
