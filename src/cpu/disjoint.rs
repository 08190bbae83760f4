//! A mutable slice that the tasks of one job divide among themselves.

use std::marker::PhantomData;
use std::ops::Range;
use std::ptr::NonNull;

pub struct Disjoint<'a, T> {
    items: NonNull<[T]>,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: every access is unsafe, and its callers keep their elements apart.
unsafe impl<T: Send> Sync for Disjoint<'_, T> {}

impl<'a, T> Disjoint<'a, T> {
    pub fn new(items: &'a mut [T]) -> Self {
        Self { items: items.into(), borrow: PhantomData }
    }

    /// The whole slice, for writing elements that no other task does.
    pub fn whole(&self) -> *mut [T] {
        self.items.as_ptr()
    }

    /// # Safety
    /// No other part that is in use may overlap `range`.
    #[allow(clippy::mut_from_ref)]
    pub unsafe fn part(&self, range: Range<usize>) -> &mut [T] {
        assert!(range.start <= range.end && range.end <= self.items.len());
        // SAFETY: in bounds by the check above, and unaliased by the caller's promise.
        unsafe { std::slice::from_raw_parts_mut(self.items.cast().add(range.start).as_ptr(), range.len()) }
    }
}
