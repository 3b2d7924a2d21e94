//! The component's allocator: the standard one, behind short lists of freed blocks.
//!
//! A decision makes and drops a few hundred small values, and the standard allocator would take a tenth of its time.

#![allow(unsafe_code, reason = "an allocator hands out raw memory")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr;

/// Small sizes are rounded up to a multiple of this, which is also the standard allocator's alignment.
const GRAIN: usize = 8;
const CLASSES: usize = 128;
/// The lists hold 4 MiB at most, so memory that is freed in one size can serve another.
const KEPT: u32 = 64;

/// Freed blocks of one size. Each begins with the address of the next.
struct List {
    first: Cell<*mut u8>,
    length: Cell<u32>,
}

struct Recycler([List; CLASSES]);

// SAFETY: a component has one thread.
#[cfg(target_arch = "wasm32")]
unsafe impl Sync for Recycler {}

#[cfg(target_arch = "wasm32")]
#[global_allocator]
static ALLOCATOR: Recycler = Recycler::new();

impl Recycler {
    const fn new() -> Self {
        Self([const { List { first: Cell::new(ptr::null_mut()), length: Cell::new(0) } }; CLASSES])
    }

    /// The list for a small layout, and the layout that all of its blocks have.
    fn class(&self, layout: Layout) -> Option<(&List, Layout)> {
        let class = layout.size().wrapping_sub(1) / GRAIN;
        let list = self.0.get(class).filter(|_| layout.align() <= GRAIN)?;
        Some((list, Layout::from_size_align((class + 1) * GRAIN, GRAIN).ok()?))
    }

    fn actual(&self, layout: Layout) -> Layout {
        self.class(layout).map_or(layout, |(_, rounded)| rounded)
    }
}

// SAFETY: every block comes from `System` with its `actual` layout, and goes back with the same. A listed block
// belongs to its list alone, and is large and aligned enough for an address.
unsafe impl GlobalAlloc for Recycler {
    #[inline(never)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        match self.class(layout) {
            Some((list, _)) if list.length.get() > 0 => {
                list.length.set(list.length.get() - 1);
                list.first.replace(unsafe { list.first.get().cast::<*mut u8>().read() })
            }
            _ => unsafe { System.alloc(self.actual(layout)) },
        }
    }

    #[inline(never)]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match self.class(layout) {
            Some((list, _)) if list.length.get() < KEPT => {
                list.length.set(list.length.get() + 1);
                unsafe { block.cast::<*mut u8>().write(list.first.replace(block)) };
            }
            _ => unsafe { System.dealloc(block, self.actual(layout)) },
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let wanted = unsafe { Layout::from_size_align_unchecked(size, layout.align()) };
        if self.class(layout).is_none() && self.class(wanted).is_none() {
            return unsafe { System.realloc(block, layout, size) };
        }
        let moved = unsafe { self.alloc(wanted) };
        if !moved.is_null() {
            unsafe { ptr::copy_nonoverlapping(block, moved, layout.size().min(size)) };
            unsafe { self.dealloc(block, layout) };
        }
        moved
    }
}

#[test]
fn live_blocks_keep_their_bytes_and_their_alignment() {
    let (recycler, mut live, mut state) = (Recycler::new(), Vec::<(*mut u8, Layout, u8)>::new(), 1_u64);
    let mut below = |bound: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % bound
    };
    for round in 0..45_000 {
        let size = 1 + [below(24), below(2 * GRAIN * CLASSES)][below(2)];
        // SAFETY: each block is used within its layout, and leaves `live` before it is given back.
        unsafe {
            // Bursts of freeing fill the lists past their limit.
            let (block, layout) = if live.is_empty() || below(4) < [3, 1][round / 5_000 % 2] {
                let layout = Layout::from_size_align(size, 1 << below(6)).unwrap();
                (recycler.alloc(layout), layout)
            } else {
                let (block, layout, mark) = live.swap_remove(below(live.len()));
                let holds = |block, size| std::slice::from_raw_parts(block, size).iter().all(|&byte: &u8| byte == mark);
                assert!(holds(block, layout.size()));
                if below(4) > 0 {
                    recycler.dealloc(block, layout);
                    continue;
                }
                let moved = recycler.realloc(block, layout, size);
                assert!(holds(moved, size.min(layout.size())));
                (moved, Layout::from_size_align(size, layout.align()).unwrap())
            };
            assert_eq!(block.addr() % layout.align(), 0);
            block.write_bytes(round as u8, layout.size());
            live.push((block, layout, round as u8));
        }
    }
    // SAFETY: as above.
    live.into_iter().for_each(|(block, layout, _)| unsafe { recycler.dealloc(block, layout) });
    assert_eq!(recycler.0.iter().map(|list| list.length.get()).max(), Some(KEPT));
}
