//! Asks the engine, the scanner and the writer questions, and fetches what they ask for in return.
//!
//! If one crashes, its open questions fail. The next question starts another, and a new engine
//! opens the table again.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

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

use super::link::{Program, ReceivedMessage, WorkerEvent, WorkerLink};
use super::manifests::{self, CacheUse};
use super::sessions::{self, WriterCallHandler};
use crate::net::read_file;
use crate::sources::{LOCAL_SCHEME, local_connection};

type ProgressListener = Rc<dyn Fn(Coverage)>;

/// Who has asked an open question, and of which worker.
#[derive(Clone)]
struct PendingQuestion {
    program: Program,
    session: SessionId,
    on_progress: ProgressListener,
}

#[derive(Default)]
struct RunningWorker {
    /// `None` until the worker is first needed, and again after a crash.
    link: Option<WorkerLink>,
    /// The fetches that are under way for the worker, by the ids that it gave them.
    fetches: HashMap<u32, AbortHandle>,
}

thread_local! {
    /// The engine, the scanner and the writer, indexed by [`Program`].
    static WORKERS: RefCell<[RunningWorker; 3]> = RefCell::default();
    static QUESTIONS: PendingCalls<Result<Uint8Array>, PendingQuestion> = PendingCalls::default();
    static LAST_CRASH: ArcRwSignal<Option<Problem>> = ArcRwSignal::default();
}

fn with_worker<T>(program: Program, work: impl FnOnce(&mut RunningWorker) -> T) -> T {
    WORKERS.with_borrow_mut(|workers| work(&mut workers[program as usize]))
}

fn ensure_started(program: Program) -> Result<()> {
    with_worker(program, |worker| {
        if worker.link.is_none() {
            let link = WorkerLink::start(program, move |event| on_event(program, event))?;
            worker.link = Some(link);
        }
        Ok(())
    })
}

/// Sends a message, unless the worker is not running.
fn send(program: Program, message: &ToWorker, payload: Option<Uint8Array>) {
    with_worker(program, |worker| {
        if let Some(link) = &worker.link {
            link.send(message, payload);
        }
    });
}

/// Starts a worker before its first question.
pub fn warm_up(program: Program) {
    // A failure shows again, with its message, at the first question.
    ensure_started(program).unwrap_or_default();
}

/// Returns a signal that is set each time that the engine, and so every manifest read, is lost.
pub fn last_crash() -> ArcRwSignal<Option<Problem>> {
    LAST_CRASH.with(Clone::clone)
}

/// Returns an id that no session, question or run has had.
pub fn new_id() -> u32 {
    QUESTIONS.with(PendingCalls::new_id)
}

/// Starts a session that reads through `connection`. Only a change has a `writer_handler`.
pub fn connect(
    connection: Rc<Connection>,
    writer_handler: Option<Rc<dyn WriterCallHandler>>,
) -> SessionId {
    let id = new_id();
    sessions::insert(id, connection, writer_handler);
    id
}

/// Ends a session: cancels its questions, and has every worker free what it holds for it.
pub fn disconnect(session: SessionId) {
    sessions::remove(session);
    for program in [Program::Engine, Program::Scanner, Program::Writer] {
        let ids = QUESTIONS.with(|questions| {
            questions
                .ids_where(|question| question.program == program && question.session == session)
        });
        for id in ids {
            cancel(program, id);
        }
        send(program, &ToWorker::Close { session }, None);
    }
    manifests::forget(session);
}

/// Has the engine read the metadata file at `location` as the session's table.
pub async fn open_table(session: SessionId, location: &str) -> Result<TableInfo> {
    let question = OpenTable {
        location: location.to_owned(),
        paths: sessions::connection(session)?.path_resolution(location),
    };
    let request = encode::<EngineRequest>(&question.into())[..].into();
    let answer = exchange(Program::Engine, session, request, Rc::new(drop))
        .await
        .map_err(|problem| problem.in_file(location))?;

    let info = decode::<Result<TableInfo>>(&answer.to_vec())??;
    sessions::mark_open(session, location);
    Ok(info)
}

/// Asks the worker that the question is for. Dropping the future cancels the question.
pub async fn ask<Q: Question>(session: SessionId, question: Q) -> Result<Q::Answer> {
    ask_with_progress(session, question, Rc::new(drop)).await
}

/// Does as [`ask`], and passes the worker's reports of progress to `on_progress`.
pub async fn ask_with_progress<Q: Question>(
    session: SessionId,
    question: Q,
    on_progress: ProgressListener,
) -> Result<Q::Answer> {
    decode(&encoded_answer(session, question.into(), on_progress).await?)?
}

/// This is not generic, so that the page holds one copy of it.
async fn encoded_answer(
    session: SessionId,
    request: WorkerRequest,
    on_progress: ProgressListener,
) -> Result<Vec<u8>> {
    let (program, request) = match request {
        WorkerRequest::Engine(request) => (Program::Engine, encode(&request)),
        WorkerRequest::Scanner(request) => (Program::Scanner, encode(&request)),
        WorkerRequest::Writer(request) => (Program::Writer, encode(&request)),
    };
    reopen_if_lost(program, session).await?;
    let answer = exchange(program, session, request[..].into(), on_progress).await?;
    Ok(answer.to_vec())
}

/// Passes on another worker's encoded question and its answer, neither of which is copied.
pub async fn relay(to: Program, session: SessionId, request: Uint8Array) -> Result<Uint8Array> {
    reopen_if_lost(to, session).await?;
    exchange(to, session, request, Rc::new(drop)).await
}

async fn reopen_if_lost(program: Program, session: SessionId) -> Result<()> {
    if program == Program::Engine
        && let Some(location) = sessions::lost_metadata_location(session)
    {
        open_table(session, &location).await?;
    }
    Ok(())
}

struct CancelOnDrop {
    program: Program,
    id: u32,
}

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        cancel(self.program, self.id);
    }
}

fn cancel(program: Program, id: u32) {
    if QUESTIONS.with(|questions| questions.cancel(id)) {
        send(program, &ToWorker::Cancel { id }, None);
    }
}

/// Sends an encoded question, and waits for its encoded answer.
async fn exchange(
    program: Program,
    session: SessionId,
    request: Uint8Array,
    on_progress: ProgressListener,
) -> Result<Uint8Array> {
    // A session that has been closed is asked nothing.
    sessions::connection(session)?;
    ensure_started(program)?;

    let question = PendingQuestion {
        program,
        session,
        on_progress,
    };
    let (id, answer) = QUESTIONS.with(|questions| questions.open(question));
    let _guard = CancelOnDrop { program, id };
    send(program, &ToWorker::Ask { id, session }, Some(request));
    answer.await?
}

fn on_event(program: Program, event: WorkerEvent) {
    let ReceivedMessage { message, payload } = match event {
        Ok(received) => received,
        Err(problem) => return on_crash(program, problem),
    };
    match message {
        FromWorker::Answer { id } => QUESTIONS.with(|questions| questions.deliver(id, Ok(payload))),
        FromWorker::Progress { id, coverage } => {
            if let Some(question) = QUESTIONS.with(|questions| questions.context(id)) {
                (question.on_progress)(coverage);
            }
        }
        FromWorker::Fetch {
            id,
            session,
            location,
            what,
        } => start_fetch(program, id, session, location, what, payload),
        FromWorker::Abandon { id } => {
            if let Some(fetch) = with_worker(program, |worker| worker.fetches.remove(&id)) {
                fetch.abort();
            }
        }
        FromWorker::Decoded | FromWorker::Call { .. } | FromWorker::Finished => {}
    }
}

fn on_crash(program: Program, problem: Problem) {
    let RunningWorker { fetches, .. } = with_worker(program, std::mem::take);
    for fetch in fetches.values() {
        fetch.abort();
    }
    QUESTIONS.with(|questions| {
        for id in questions.ids_where(|question| question.program == program) {
            questions.deliver(id, Err(problem.clone()));
        }
    });
    if program == Program::Engine {
        sessions::mark_all_lost();
        last_crash().set(Some(problem));
    }
}

/// What the page sends back for one of a worker's fetches.
struct FetchOutput {
    fetched: Fetched,
    payload: Option<Uint8Array>,
}

impl FetchOutput {
    fn bytes(bytes: Uint8Array) -> Self {
        Self {
            fetched: Fetched {
                file_size: None,
                listed: Vec::new(),
            },
            payload: Some(bytes),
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
            Ok(output) => (Ok(output.fetched), output.payload),
            Err(problem) => (Err(problem), None),
        };
        with_worker(program, |worker| worker.fetches.remove(&id));
        send(program, &ToWorker::Fetched { id, result }, payload);
    });
    with_worker(program, |worker| worker.fetches.insert(id, handle));
    wasm_bindgen_futures::spawn_local(async move { work.await.unwrap_or_default() });
}

async fn fetch(
    session: SessionId,
    location: &str,
    what: Fetch,
    payload: Uint8Array,
) -> Result<FetchOutput> {
    // A change may read a dropped file, which its own connection does not reach.
    let connection =
        if location.starts_with(LOCAL_SCHEME) && sessions::writer_handler(session).is_ok() {
            local_connection(location)?
        } else {
            sessions::connection(session)?
        };

    match what {
        Fetch::List => fetch_listing(&connection, location, ListDepth::Direct).await,
        Fetch::ListAll => fetch_listing(&connection, location, ListDepth::All).await,
        Fetch::Size => {
            let fetched = Fetched {
                file_size: connection.size(location).await?,
                listed: Vec::new(),
            };
            Ok(FetchOutput {
                fetched,
                payload: None,
            })
        }
        Fetch::Whole => fetch_bytes(&connection, location, WantedBytes::Whole).await,
        Fetch::Range(range) => fetch_bytes(&connection, location, WantedBytes::Range(range)).await,
        Fetch::Decoded { task, is_repeat } => {
            let cache_use = if is_repeat {
                CacheUse::Read
            } else {
                CacheUse::Fill
            };
            let decoded =
                manifests::fetch_and_decode(session, &connection, location, task, cache_use)
                    .await?;
            Ok(FetchOutput::bytes(decoded))
        }
        Fetch::Engine { request } => {
            let answer = relay(Program::Engine, session, request[..].into()).await?;
            Ok(FetchOutput::bytes(answer))
        }
        Fetch::Scanner { request } => {
            let answer = relay(Program::Scanner, session, request[..].into()).await?;
            Ok(FetchOutput::bytes(answer))
        }
        Fetch::Write => {
            let request = decode(&payload.to_vec())?;
            let handler = sessions::writer_handler(session)?;
            let catalog = handler.catalog().ok_or_else(Problem::cancelled)?;
            let response = catalog.perform(&connection, request).await?;
            Ok(FetchOutput::bytes(encode(&response)[..].into()))
        }
        Fetch::Pause { ms } => {
            connection.platform().pause(ms).await;
            Ok(FetchOutput {
                fetched: Fetched::default(),
                payload: None,
            })
        }
        Fetch::Query(request) => {
            let handler = sessions::writer_handler(session)?;
            let result = handler.run_query(session, &request).await?;
            Ok(FetchOutput::bytes(encode(&result)[..].into()))
        }
    }
}

async fn fetch_listing(
    connection: &Connection,
    location: &str,
    depth: ListDepth,
) -> Result<FetchOutput> {
    let fetched = Fetched {
        file_size: None,
        listed: connection.list(location, depth).await?,
    };
    Ok(FetchOutput {
        fetched,
        payload: None,
    })
}

async fn fetch_bytes(
    connection: &Connection,
    location: &str,
    wanted: WantedBytes,
) -> Result<FetchOutput> {
    let file = read_file(connection, location, wanted).await?;
    let mut output = FetchOutput::bytes(file.bytes.into_joined());
    output.fetched.file_size = file.file_size;
    Ok(output)
}
