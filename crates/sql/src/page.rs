//! Calls to the page, and through it to the scanner.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use futures::channel::oneshot;
use icesonde_core::{Problem, Result};
use icesonde_protocol::message::{FromWorker, SessionId, decode, encode};
use icesonde_protocol::question::{Question, Request};
use icesonde_protocol::scan::{Filled, Reads};
use icesonde_protocol::sql::{Call, Handoff, Listed, Names, Resolved};

type Outbox = Box<dyn Fn(&FromWorker, &[u8])>;

thread_local! {
    static OUTBOX: RefCell<Option<Outbox>> = RefCell::default();
    static WAITING: RefCell<HashMap<u32, oneshot::Sender<Vec<u8>>>> = RefCell::default();
    static NEXT_ID: Cell<u32> = const { Cell::new(0) };
}

pub fn connect(outbox: Outbox) {
    OUTBOX.set(Some(outbox));
}

pub fn send(message: &FromWorker, payload: &[u8]) {
    OUTBOX.with_borrow(|outbox| {
        if let Some(outbox) = outbox {
            outbox(message, payload);
        }
    });
}

pub fn new_id() -> u32 {
    NEXT_ID.replace(NEXT_ID.get().wrapping_add(1))
}

pub fn deliver(id: u32, reply: Vec<u8>) {
    if let Some(sender) = WAITING.with_borrow_mut(|waiting| waiting.remove(&id)) {
        drop(sender.send(reply));
    }
}

/// It is sent at once, not when it is first awaited.
fn call(call: Call, payload: &[u8]) -> impl Future<Output = Result<Vec<u8>>> + use<> {
    let (id, (sender, reply)) = (new_id(), oneshot::channel());
    WAITING.with_borrow_mut(|waiting| waiting.insert(id, sender));
    send(&FromWorker::Call { id, call }, payload);
    async { reply.await.map_err(|_| Problem::cancelled()) }
}

/// The scanner starts on it at once.
pub fn ask<Q: Question>(session: SessionId, question: Q) -> impl Future<Output = Result<Q::Answer>> {
    let reply = call(Call::Scanner(session), &encode::<Request>(&question.into()));
    async { decode(&reply.await?)? }
}

pub async fn resolve(name: &[String]) -> Result<Resolved> {
    decode(&call(Call::Resolve(name.to_vec()), &[]).await?)?
}

pub async fn list(listed: Listed) -> Result<Names> {
    decode(&call(Call::List(listed), &[]).await?)?
}

pub async fn begin(planned: Reads, handoff: Handoff) -> Result<()> {
    decode(&call(Call::Begin { planned, handoff }, &[]).await?)?
}

pub fn report(filled: Filled) {
    send(&FromWorker::Call { id: new_id(), call: Call::Report(filled) }, &[]);
}
