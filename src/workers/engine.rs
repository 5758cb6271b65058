//! Asks the engine questions, and fetches what it asks for in return.
//!
//! If the engine crashes, its open questions fail. The next question starts another and opens the table again.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use futures::channel::oneshot;
use futures::future::{AbortHandle, abortable};
use icesonde_protocol::message::{Fetch, Fetched, FromWorker, SessionId, ToWorker, decode, encode};
use icesonde_protocol::question::{OpenTable, Question, Request};
use icesonde_protocol::report::{Coverage, TableInfo};
use icesonde_storage::{Problem, Result};
use js_sys::Uint8Array;
use leptos::prelude::*;

use crate::net::Store;
use crate::workers::helpers;
use crate::workers::link::{Heard, Link, Program};

type OnProgress = Rc<dyn Fn(Coverage)>;

struct Connected {
    store: Rc<Store>,
    /// The metadata file, once it has opened.
    table: Option<String>,
    is_lost: bool,
}

#[derive(Default)]
struct Engine {
    link: Option<Link>,
    next_id: u32,
    sessions: HashMap<SessionId, Connected>,
    questions: HashMap<u32, (oneshot::Sender<Result<Uint8Array>>, OnProgress)>,
    fetches: HashMap<u32, AbortHandle>,
}

thread_local! {
    static ENGINE: RefCell<Engine> = RefCell::default();
    static LAST_CRASH: ArcRwSignal<Option<Problem>> = ArcRwSignal::default();
}

impl Engine {
    fn new_id(&mut self) -> u32 {
        self.next_id = self.next_id.wrapping_add(1);
        self.next_id
    }

    fn start(&mut self) -> Result<()> {
        if self.link.is_none() {
            self.link = Some(Link::start(Program::Engine, hear)?);
        }
        Ok(())
    }

    fn send(&self, message: &ToWorker, payload: Option<Uint8Array>) {
        if let Some(link) = &self.link {
            link.send(message, payload);
        }
    }
}

pub fn warm_up() {
    // A failure shows again, with its message, at the first question.
    ENGINE.with_borrow_mut(Engine::start).unwrap_or_default();
}

/// Set each time that the engine, and so every manifest read, is lost.
pub fn last_crash() -> ArcRwSignal<Option<Problem>> {
    LAST_CRASH.with(Clone::clone)
}

pub fn new_id() -> u32 {
    ENGINE.with_borrow_mut(Engine::new_id)
}

pub fn connect(store: Rc<Store>) -> SessionId {
    ENGINE.with_borrow_mut(|engine| {
        let id = engine.new_id();
        engine.sessions.insert(id, Connected { store, table: None, is_lost: false });
        id
    })
}

pub fn disconnect(session: SessionId) {
    ENGINE.with_borrow_mut(|engine| {
        engine.sessions.remove(&session);
        engine.send(&ToWorker::Close { session }, None);
    });
}

pub async fn open_table(session: SessionId, location: &str) -> Result<TableInfo> {
    let answer = exchange(session, encoded(OpenTable { location: location.to_owned() }.into()), Rc::new(drop)).await;
    let info = decode::<Result<TableInfo>>(&answer.map_err(|problem| problem.in_file(location))?.to_vec())??;
    ENGINE.with_borrow_mut(|engine| {
        if let Some(connected) = engine.sessions.get_mut(&session) {
            (connected.table, connected.is_lost) = (Some(location.to_owned()), false);
        }
    });
    Ok(info)
}

/// Dropping the future cancels the question.
pub async fn ask<Q: Question>(session: SessionId, question: Q) -> Result<Q::Answer> {
    ask_with_progress(session, question, Rc::new(drop)).await
}

pub async fn ask_with_progress<Q: Question>(
    session: SessionId,
    question: Q,
    on_progress: OnProgress,
) -> Result<Q::Answer> {
    reopen_if_lost(session).await?;
    decode(&exchange(session, encoded(question.into()), on_progress).await?.to_vec())?
}

/// Passes on another worker's encoded question and its answer, neither of which is copied.
pub async fn relay(session: SessionId, request: Uint8Array) -> Result<Uint8Array> {
    reopen_if_lost(session).await?;
    exchange(session, request, Rc::new(drop)).await
}

fn encoded(request: Request) -> Uint8Array {
    encode(&request)[..].into()
}

async fn reopen_if_lost(session: SessionId) -> Result<()> {
    let lost = ENGINE.with_borrow(|engine| engine.sessions.get(&session).filter(|one| one.is_lost)?.table.clone());
    if let Some(location) = lost {
        open_table(session, &location).await?;
    }
    Ok(())
}

struct CancelOnDrop(u32);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        ENGINE.with_borrow_mut(|engine| {
            if engine.questions.remove(&self.0).is_some() {
                engine.send(&ToWorker::Cancel { id: self.0 }, None);
            }
        });
    }
}

async fn exchange(session: SessionId, request: Uint8Array, on_progress: OnProgress) -> Result<Uint8Array> {
    let (sender, receiver) = oneshot::channel();
    let _guard = ENGINE.with_borrow_mut(|engine| {
        engine.sessions.get(&session).ok_or_else(Problem::cancelled)?;
        engine.start()?;
        let id = engine.new_id();
        engine.questions.insert(id, (sender, on_progress));
        engine.send(&ToWorker::Ask { id, session }, Some(request));
        Result::Ok(CancelOnDrop(id))
    })?;
    receiver.await.map_err(|_| Problem::cancelled())?
}

fn hear(heard: Heard) {
    match heard {
        Ok((FromWorker::Answer { id }, answer)) => {
            if let Some((sender, _)) = ENGINE.with_borrow_mut(|engine| engine.questions.remove(&id)) {
                drop(sender.send(Ok(answer)));
            }
        }
        Ok((FromWorker::Progress { id, coverage }, _)) => {
            if let Some(on_progress) = ENGINE.with_borrow(|engine| Some(engine.questions.get(&id)?.1.clone())) {
                on_progress(coverage);
            }
        }
        Ok((FromWorker::Fetch { id, session, location, what }, _)) => start_fetch(id, session, location, what),
        Ok((FromWorker::Abandon { id }, _)) => {
            ENGINE.with_borrow_mut(|engine| engine.fetches.remove(&id)).iter().for_each(AbortHandle::abort);
        }
        Ok((FromWorker::Decoded | FromWorker::Call { .. } | FromWorker::Finished, _)) => {}
        Err(problem) => {
            ENGINE.with_borrow_mut(|engine| {
                engine.link = None;
                engine.sessions.values_mut().for_each(|connected| connected.is_lost = true);
                engine.fetches.drain().for_each(|(_, fetch)| fetch.abort());
                engine.questions.drain().for_each(|(_, (sender, _))| drop(sender.send(Err(problem.clone()))));
            });
            last_crash().set(Some(problem));
        }
    }
}

fn start_fetch(id: u32, session: SessionId, location: String, what: Fetch) {
    let (work, handle) = abortable(async move {
        let (result, payload) = match fetch(session, &location, what).await {
            Ok((fetched, bytes)) => (Ok(fetched), Some(bytes)),
            Err(problem) => (Err(problem), None),
        };
        ENGINE.with_borrow_mut(|engine| {
            engine.fetches.remove(&id);
            engine.send(&ToWorker::Fetched { id, result }, payload);
        });
    });
    ENGINE.with_borrow_mut(|engine| engine.fetches.insert(id, handle));
    wasm_bindgen_futures::spawn_local(async move { work.await.unwrap_or_default() });
}

async fn fetch(session: SessionId, location: &str, what: Fetch) -> Result<(Fetched, Uint8Array)> {
    let store = ENGINE.with_borrow(|engine| Some(engine.sessions.get(&session)?.store.clone()));
    let (fetched, bytes) = store.ok_or_else(Problem::cancelled)?.fetch(location, &what).await?;
    match what {
        Fetch::Decoded { task } => Ok((fetched, helpers::decode(location, task, bytes).await?)),
        _ => Ok((fetched, bytes)),
    }
}
