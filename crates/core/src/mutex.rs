//! Locking without a poison error to handle.

/// Locks a mutex. No lock is held across an await, or across a panic that the program survives.
pub fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner)
}
