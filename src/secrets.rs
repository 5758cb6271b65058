//! The tab's keys and tokens, which stay in its memory.

use std::cell::RefCell;

use icesonde_ui_model::secret_store::SecretStore;

thread_local! {
    static SECRET_STORE: RefCell<SecretStore> = RefCell::default();
}

/// Lends the tab's secret store to `work`, which must not call this again.
pub fn with_secret_store<T>(work: impl FnOnce(&mut SecretStore) -> T) -> T {
    SECRET_STORE.with_borrow_mut(work)
}
