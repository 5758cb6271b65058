//! The questions that a request may put to the user while it waits.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use futures::channel::oneshot;
use icesonde_client::ConnectionSettings;
use icesonde_core::{Problem, Result};
use leptos::prelude::*;

use crate::secrets::with_secret_store;

/// What a request needs from the user before it can go on.
#[derive(Clone, PartialEq)]
pub enum Prompt {
    /// It needs new keys, or a new token.
    Secrets {
        /// The settings whose secrets no longer work.
        stale: ConnectionSettings,
        /// How the request failed with them.
        reason: Problem,
    },
    /// It needs consent to read from this origin.
    Host(String),
}

struct WaitingRequest {
    prompt: Prompt,
    wake: oneshot::Sender<()>,
}

thread_local! {
    /// Whether the user has allowed or refused each origin.
    static HOST_DECISIONS: RefCell<BTreeMap<String, bool>> = RefCell::default();
    static ENDED_WAITS: Cell<u32> = Cell::default();
    /// Answering one prompt wakes every request, and those that are still unanswered come back.
    static WAITING: ArcRwSignal<Vec<WaitingRequest>> = ArcRwSignal::default();
}

/// Returns the prompt that has waited longest. A reactive closure that calls this tracks it.
pub fn first() -> Option<Prompt> {
    WAITING.with(|waiting| waiting.read().first().map(|request| request.prompt.clone()))
}

/// Waits until any prompt is answered. `None` means that this one was withdrawn.
async fn wait(prompt: Prompt) -> Option<()> {
    let (wake, receiver) = oneshot::channel();
    WAITING.with(|waiting| waiting.write().push(WaitingRequest { prompt, wake }));

    let mut guard = WithdrawOnDrop(receiver);
    let answer = (&mut guard.0).await.ok();
    ENDED_WAITS.set(ENDED_WAITS.get().wrapping_add(1));
    answer
}

/// Counts the waits for the user that have ended since the page loaded.
pub fn ended_waits() -> u32 {
    ENDED_WAITS.get()
}

/// Withdraws its prompt if the request is given up.
struct WithdrawOnDrop(oneshot::Receiver<()>);

impl Drop for WithdrawOnDrop {
    fn drop(&mut self) {
        self.0.close();
        WAITING.with(|waiting| {
            waiting
                .write()
                .retain(|request| !request.wake.is_canceled())
        });
    }
}

fn take_waiting() -> Vec<WaitingRequest> {
    WAITING.with(|waiting| std::mem::take(&mut *waiting.write()))
}

fn wake_all() {
    for request in take_waiting() {
        request.wake.send(()).unwrap_or_default();
    }
}

/// Withdraws every prompt, and forgets the hosts that were decided for the last table.
pub fn reset() {
    drop(take_waiting());
    HOST_DECISIONS.take();
}

/// Returns `stale` with newer secrets, and asks the user if there are none yet.
///
/// `None` means that the prompt was withdrawn.
pub async fn new_secrets(
    stale: &ConnectionSettings,
    reason: &Problem,
) -> Option<ConnectionSettings> {
    loop {
        if let Some(newer) = with_secret_store(|secrets| secrets.renewed(stale)) {
            return Some(newer);
        }
        let prompt = Prompt::Secrets {
            stale: stale.clone(),
            reason: reason.clone(),
        };
        wait(prompt).await?;
    }
}

/// Answers a [`Prompt::Secrets`] with the secrets in `typed`.
pub fn give_secrets(stale: &ConnectionSettings, typed: &ConnectionSettings) -> Result<()> {
    with_secret_store(|secrets| secrets.renew(stale, typed))?;
    wake_all();
    Ok(())
}

/// Whether the user lets the open table read from `origin`. They are asked the first time.
pub async fn may_fetch_from(origin: &str) -> bool {
    loop {
        if let Some(is_allowed) = HOST_DECISIONS.with_borrow(|hosts| hosts.get(origin).copied()) {
            return is_allowed;
        }
        if wait(Prompt::Host(origin.to_owned())).await.is_none() {
            return false;
        }
    }
}

/// Answers a [`Prompt::Host`] with yes.
pub fn allow_host(origin: &str) {
    HOST_DECISIONS.with_borrow_mut(|hosts| hosts.insert(origin.to_owned(), true));
    wake_all();
}

/// Answers a [`Prompt::Host`] with no.
pub fn refuse_host(origin: &str) {
    HOST_DECISIONS.with_borrow_mut(|hosts| hosts.insert(origin.to_owned(), false));
    wake_all();
}
