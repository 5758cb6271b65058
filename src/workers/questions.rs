//! Asks the engine, the scanner and the writer questions, and fetches what they ask for in return.
//!
//! If one crashes, its open questions fail. The next question starts another, and an engine opens the table again.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use futures::FutureExt;
use futures::future::{AbortHandle, abortable};
use icesonde_client::platform::WantedBytes;
use icesonde_client::{Connection, ListDepth};
use icesonde_core::coverage::Coverage;
use icesonde_core::{Problem, Result};
use icesonde_protocol::calls::PendingCalls;
use icesonde_protocol::message::{Fetch, Fetched, FromWorker, SessionId, ToWorker, decode, encode};
use icesonde_protocol::question::{EngineRequest, OpenTable, Question, WorkerRequest};
use icesonde_protocol::report::TableInfo;
use js_sys::Uint8Array;
use leptos::prelude::*;

use super::link::{Program, WorkerEvent, WorkerLink};
use super::manifests;
use crate::subqueries::SubqueryRunner;
use crate::{net, sources};

type OnProgress = Rc<dyn Fn(Coverage)>;

struct Connected {
    connection: Rc<Connection>,
    /// The metadata file, once it has opened.
    table: Option<String>,
    is_lost: bool,
    /// Only a session that has one, with a catalog, may give orders.
    runner: Option<Rc<SubqueryRunner>>,
}

/// Who has asked an open question, and of which worker.
#[derive(Clone)]
struct PendingQuestion {
    program: Program,
    session: SessionId,
    on_progress: OnProgress,
}

#[derive(Default)]
struct RunningWorker {
    link: Option<WorkerLink>,

    fetches: HashMap<u32, AbortHandle>,
}

thread_local! {
    /// By `Program`.
    static WORKERS: RefCell<[RunningWorker; 3]> = RefCell::default();
    static SESSIONS: RefCell<HashMap<SessionId, Connected>> = RefCell::default();
    static QUESTIONS: PendingCalls<Result<Uint8Array>, PendingQuestion> = PendingCalls::default();
    static LAST_CRASH: ArcRwSignal<Option<Problem>> = ArcRwSignal::default();
}

fn with<T>(program: Program, work: impl FnOnce(&mut RunningWorker) -> T) -> T {
    WORKERS.with_borrow_mut(|workers| work(&mut workers[program as usize]))
}

impl RunningWorker {
    fn start(&mut self, program: Program) -> Result<()> {
        if self.link.is_none() {
            self.link = Some(WorkerLink::start(program, move |heard| {
                hear(program, heard)
            })?);
        }
        Ok(())
    }

    fn send(&self, message: &ToWorker, payload: Option<Uint8Array>) {
        if let Some(link) = &self.link {
            link.send(message, payload);
        }
    }
}

pub fn warm_up(program: Program) {
    // A failure shows again, with its message, at the first question.
    with(program, |worker| worker.start(program)).unwrap_or_default();
}

/// Set each time that the engine, and so every manifest read, is lost.
pub fn last_crash() -> ArcRwSignal<Option<Problem>> {
    LAST_CRASH.with(Clone::clone)
}

pub fn new_id() -> u32 {
    QUESTIONS.with(PendingCalls::new_id)
}

pub fn connect(connection: Rc<Connection>, runner: Option<Rc<SubqueryRunner>>) -> SessionId {
    let id = new_id();
    SESSIONS.with_borrow_mut(|sessions| {
        sessions.insert(
            id,
            Connected {
                connection,
                table: None,
                is_lost: false,
                runner,
            },
        )
    });
    id
}

pub fn disconnect(session: SessionId) {
    SESSIONS.with_borrow_mut(|sessions| sessions.remove(&session));
    for program in [Program::Engine, Program::Scanner, Program::Writer] {
        for id in QUESTIONS.with(|questions| {
            questions.ids(|asker| asker.program == program && asker.session == session)
        }) {
            cancel(program, id);
        }
        with(program, |worker| {
            worker.send(&ToWorker::Close { session }, None)
        });
    }
    manifests::forget(session);
}

fn connection_of(session: SessionId) -> Result<Rc<Connection>> {
    SESSIONS
        .with_borrow(|sessions| Some(sessions.get(&session)?.connection.clone()))
        .ok_or_else(Problem::cancelled)
}

pub async fn open_table(session: SessionId, location: &str) -> Result<TableInfo> {
    let question = OpenTable {
        location: location.to_owned(),
        paths: connection_of(session)?.paths(location),
    };
    let answer = exchange(
        Program::Engine,
        session,
        encode::<EngineRequest>(&question.into())[..].into(),
        Rc::new(drop),
    )
    .await;
    let info = decode::<Result<TableInfo>>(
        &answer
            .map_err(|problem| problem.in_file(location))?
            .to_vec(),
    )??;
    SESSIONS.with_borrow_mut(|sessions| {
        if let Some(connected) = sessions.get_mut(&session) {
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
    decode(&answer_to(session, question.into(), on_progress).await?)?
}

/// Not generic, so that the page holds one copy of it.
async fn answer_to(
    session: SessionId,
    request: WorkerRequest,
    on_progress: OnProgress,
) -> Result<Vec<u8>> {
    let (program, request) = match request {
        WorkerRequest::Engine(request) => (Program::Engine, encode(&request)),
        WorkerRequest::Scanner(request) => (Program::Scanner, encode(&request)),
        WorkerRequest::Writer(request) => (Program::Writer, encode(&request)),
    };
    reopen_if_lost(program, session).await?;
    Ok(exchange(program, session, request[..].into(), on_progress)
        .await?
        .to_vec())
}

/// Passes on another worker's encoded question and its answer, neither of which is copied.
pub async fn relay(to: Program, session: SessionId, request: Uint8Array) -> Result<Uint8Array> {
    reopen_if_lost(to, session).await?;
    exchange(to, session, request, Rc::new(drop)).await
}

async fn reopen_if_lost(program: Program, session: SessionId) -> Result<()> {
    let lost = SESSIONS.with_borrow(|sessions| {
        sessions
            .get(&session)
            .filter(|one| one.is_lost)?
            .table
            .clone()
    });
    if let Some(location) = lost.filter(|_| program == Program::Engine) {
        open_table(session, &location).await?;
    }
    Ok(())
}

struct CancelOnDrop(Program, u32);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        cancel(self.0, self.1);
    }
}

fn cancel(program: Program, id: u32) {
    if QUESTIONS.with(|questions| questions.cancel(id)) {
        with(program, |worker| {
            worker.send(&ToWorker::Cancel { id }, None)
        });
    }
}

async fn exchange(
    program: Program,
    session: SessionId,
    request: Uint8Array,
    on_progress: OnProgress,
) -> Result<Uint8Array> {
    connection_of(session)?;
    with(program, |worker| worker.start(program))?;
    let (id, answer) = QUESTIONS.with(|questions| {
        questions.open(PendingQuestion {
            program,
            session,
            on_progress,
        })
    });
    let _guard = CancelOnDrop(program, id);
    with(program, |worker| {
        worker.send(&ToWorker::Ask { id, session }, Some(request))
    });
    answer.await?
}

fn hear(program: Program, heard: WorkerEvent) {
    match heard {
        Ok((FromWorker::Answer { id }, answer)) => {
            QUESTIONS.with(|questions| questions.deliver(id, Ok(answer)))
        }
        Ok((FromWorker::Progress { id, coverage }, _)) => {
            if let Some(asker) = QUESTIONS.with(|questions| questions.context(id)) {
                (asker.on_progress)(coverage);
            }
        }
        Ok((
            FromWorker::Fetch {
                id,
                session,
                location,
                what,
            },
            payload,
        )) => start_fetch(program, id, session, location, what, payload),
        Ok((FromWorker::Abandon { id }, _)) => {
            with(program, |worker| worker.fetches.remove(&id))
                .iter()
                .for_each(AbortHandle::abort);
        }
        Ok((FromWorker::Decoded | FromWorker::Call { .. } | FromWorker::Finished, _)) => {}
        Err(problem) => {
            let RunningWorker { fetches, .. } = with(program, std::mem::take);
            fetches.values().for_each(AbortHandle::abort);
            QUESTIONS.with(|questions| {
                for id in questions.ids(|asker| asker.program == program) {
                    questions.deliver(id, Err(problem.clone()));
                }
            });
            if program == Program::Engine {
                SESSIONS.with_borrow_mut(|sessions| {
                    sessions.values_mut().for_each(|one| one.is_lost = true)
                });
                last_crash().set(Some(problem));
            }
        }
    }
}

fn start_fetch(
    program: Program,
    id: u32,
    session: SessionId,
    location: String,
    what: Fetch,
    payload: Uint8Array,
) {
    let (work, handle) = abortable(async move {
        let (result, payload) = match fetch(session, &location, what, payload).await {
            Ok((fetched, bytes)) => (Ok(fetched), bytes),
            Err(problem) => (Err(problem), None),
        };
        with(program, |worker| {
            worker.fetches.remove(&id);
            worker.send(&ToWorker::Fetched { id, result }, payload);
        });
    });
    with(program, |worker| worker.fetches.insert(id, handle));
    wasm_bindgen_futures::spawn_local(async move { work.await.unwrap_or_default() });
}

async fn fetch(
    session: SessionId,
    location: &str,
    what: Fetch,
    payload: Uint8Array,
) -> Result<(Fetched, Option<Uint8Array>)> {
    let runner = || {
        SESSIONS
            .with_borrow(|sessions| sessions.get(&session)?.runner.clone())
            .ok_or_else(Problem::cancelled)
    };
    let connection = match location.starts_with(sources::DROPPED) && runner().is_ok() {
        true => sources::dropped(location)?,
        false => connection_of(session)?,
    };
    let list = async |depth| {
        Ok((
            Fetched {
                file_size: None,
                listed: connection.list(location, depth).await?,
            },
            None,
        ))
    };
    let read = async |want| {
        net::read(&connection, location, want)
            .await
            .map(|(size, bytes)| (size, bytes.into_joined()))
    };
    let (file_size, bytes) = match what {
        Fetch::List => return list(ListDepth::Direct).await,
        Fetch::ListAll => return list(ListDepth::All).await,
        Fetch::Size => {
            return Ok((
                Fetched {
                    file_size: connection.size(location).await?,
                    listed: Vec::new(),
                },
                None,
            ));
        }
        Fetch::Whole => read(WantedBytes::Whole).await?,
        Fetch::Range(range) => read(WantedBytes::Range(range)).await?,
        Fetch::Decoded { task, is_repeat } => (
            None,
            manifests::decoded(session, &connection, location, task, is_repeat).await?,
        ),
        Fetch::Relayed { request } => (
            None,
            relay(Program::Engine, session, request[..].into()).await?,
        ),
        Fetch::Write => {
            let order = decode(&payload.to_vec())?;
            let catalog = runner()?.catalog.clone().ok_or_else(Problem::cancelled)?;
            (
                None,
                encode(&catalog.perform(&connection, order).await?)[..].into(),
            )
        }
        // Boxed, as a query leads back here.
        Fetch::Query(query) => (
            None,
            encode(&runner()?.run(session, &query).boxed_local().await?)[..].into(),
        ),
        Fetch::Scanner { request } => (
            None,
            relay(Program::Scanner, session, request[..].into()).await?,
        ),
    };
    Ok((
        Fetched {
            file_size,
            listed: Vec::new(),
        },
        Some(bytes),
    ))
}
