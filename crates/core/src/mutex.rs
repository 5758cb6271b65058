//! Locks a mutex, with no poison error for the caller to handle.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks a mutex. No lock is held across an await, or across a panic that the program survives.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
