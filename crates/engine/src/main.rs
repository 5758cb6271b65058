//! The engine worker. The page starts one to hold the open tables, and more of the same binary as helpers, which
//! keep no state and only decode. A worker never fetches, and never sees a key.

mod remote;

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use futures::future::{AbortHandle, abortable};
use icesonde_insight::{Session, decode_manifest};
use icesonde_port as port;
use icesonde_protocol::message::{FromWorker, SessionId, ToWorker, decode, encode};

use crate::remote::Remote;

thread_local! {
    static SESSIONS: RefCell<HashMap<SessionId, Rc<Session>>> = RefCell::default();
    static RUNNING: RefCell<HashMap<u32, AbortHandle>> = RefCell::default();
}

fn main() {
    port::listen(|message, payload| match message {
        ToWorker::Ask { id, session } => start(id, session, payload),
        ToWorker::Start(_) | ToWorker::Reply { .. } => {}
        ToWorker::Cancel { id } => {
            RUNNING.with_borrow_mut(|running| running.remove(&id)).iter().for_each(AbortHandle::abort)
        }
        ToWorker::Close { session } => drop(SESSIONS.with_borrow_mut(|sessions| sessions.remove(&session))),
        ToWorker::Fetched { id, result } => remote::deliver(id, result.map(|fetched| (fetched, payload))),
        ToWorker::Decode { location, task } => {
            let manifest = decode(&task).and_then(|task| decode_manifest(&location, &payload, &task));
            port::send(&FromWorker::Decoded, &encode(&manifest));
        }
    });
}

fn start(id: u32, session: SessionId, request: Vec<u8>) {
    let session = SESSIONS.with_borrow_mut(|sessions| {
        let remote = Arc::new(Remote { session });
        sessions.entry(session).or_insert_with(|| Rc::new(Session::new(remote.clone(), remote))).clone()
    });
    let (work, handle) = abortable(async move {
        let answer = match decode(&request) {
            Ok(request) => {
                session.answer(request, &|coverage| port::send(&FromWorker::Progress { id, coverage }, &[])).await
            }
            Err(problem) => encode(&Err::<(), _>(problem)),
        };
        RUNNING.with_borrow_mut(|running| running.remove(&id));
        port::send(&FromWorker::Answer { id }, &answer);
    });
    RUNNING.with_borrow_mut(|running| running.insert(id, handle));
    wasm_bindgen_futures::spawn_local(async move { work.await.unwrap_or_default() });
}
