//! The tab's secrets, and the questions that a request may put to the user while it waits.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use futures::channel::oneshot;
use icesonde_client::ConnectionSettings;
use icesonde_core::{Problem, Result};
use icesonde_ui_model::secret_store::SecretStore;
use leptos::prelude::*;

#[derive(Clone, PartialEq)]
pub enum Prompt {
    Secrets {
        stale: ConnectionSettings,
        why: Problem,
    },
    Host(String),
}

thread_local! {
    static SECRET_STORE: RefCell<SecretStore> = RefCell::default();
    static HOSTS: RefCell<BTreeMap<String, bool>> = RefCell::default();
    static COUNT: Cell<u32> = Cell::default();
    /// One for each waiting request. Answering one wakes them all, and those that are still unanswered come back.
    static WAITING: ArcRwSignal<Vec<(Prompt, oneshot::Sender<()>)>> = ArcRwSignal::default();
}

pub fn with_secret_store<T>(work: impl FnOnce(&mut SecretStore) -> T) -> T {
    SECRET_STORE.with_borrow_mut(work)
}

/// A view that calls this follows its changes.
pub fn first() -> Option<Prompt> {
    WAITING.with(|waiting| waiting.read().first().map(|(prompt, _)| prompt.clone()))
}

/// `None` if the prompt was withdrawn.
async fn wait(prompt: Prompt) -> Option<()> {
    let (sender, receiver) = oneshot::channel();
    WAITING.with(|waiting| waiting.write().push((prompt, sender)));
    let mut waiting = Waiting(receiver);
    let answer = (&mut waiting.0).await.ok();
    COUNT.set(COUNT.get().wrapping_add(1));
    answer
}

/// Of the waits that have ended.
pub fn count() -> u32 {
    COUNT.get()
}

/// Withdraws its prompt if the request is given up.
struct Waiting(oneshot::Receiver<()>);

impl Drop for Waiting {
    fn drop(&mut self) {
        self.0.close();
        WAITING.with(|waiting| waiting.write().retain(|(_, sender)| !sender.is_canceled()));
    }
}

fn take_waiting() -> Vec<(Prompt, oneshot::Sender<()>)> {
    WAITING.with(|waiting| std::mem::take(&mut *waiting.write()))
}

fn wake() {
    take_waiting()
        .into_iter()
        .for_each(|(_, sender)| sender.send(()).unwrap_or_default());
}

/// Withdraws every prompt, and what was agreed for the last table.
pub fn reset() {
    drop(take_waiting());
    HOSTS.take();
}

pub async fn new_secrets(stale: &ConnectionSettings, why: &Problem) -> Option<ConnectionSettings> {
    loop {
        if let Some(newer) = with_secret_store(|vault| vault.newer(stale)) {
            return Some(newer);
        }
        wait(Prompt::Secrets {
            stale: stale.clone(),
            why: why.clone(),
        })
        .await?;
    }
}

pub fn give_secrets(stale: &ConnectionSettings, typed: &ConnectionSettings) -> Result<()> {
    with_secret_store(|vault| vault.renew(stale, typed))?;
    wake();
    Ok(())
}

pub async fn may_fetch_from(origin: &str) -> bool {
    loop {
        if let Some(is_allowed) = HOSTS.with_borrow(|hosts| hosts.get(origin).copied()) {
            return is_allowed;
        }
        if wait(Prompt::Host(origin.to_owned())).await.is_none() {
            return false;
        }
    }
}

pub fn decide_host(origin: &str, is_allowed: bool) {
    HOSTS.with_borrow_mut(|hosts| hosts.insert(origin.to_owned(), is_allowed));
    wake();
}
