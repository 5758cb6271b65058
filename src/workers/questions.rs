//! Asks the engine, the scanner and the writer questions, and takes their messages.
//!
//! If one crashes, its open questions fail. The next question starts another, and a new engine
//! opens the table again.

use std::rc::Rc;

use futures::future::abortable;
use icesonde_client::Connection;
use icesonde_client::platform::ResponseBody;
use icesonde_core::coverage::Coverage;
use icesonde_core::{Problem, Result};
use icesonde_protocol::calls::PendingCalls;
use icesonde_protocol::message::{FromWorker, SessionId, ToWorker, decode, encode};
use icesonde_protocol::question::{EngineRequest, OpenTable, Question, WorkerRequest};
use icesonde_protocol::report::TableInfo;
use leptos::prelude::*;

use super::fetches::{self, WorkerFetch};
use super::link::{Program, ReceivedMessage, WorkerEvent, WorkerLink};
use super::manifests;
use super::running::{self, WorkerId, send, with_worker};
use super::sessions::{self, WriterCallHandler};
use crate::net::JsBytes;

type ProgressListener = Rc<dyn Fn(Coverage)>;

/// Who has asked an open question, and of which worker.
#[derive(Clone)]
struct PendingQuestion {
    worker: WorkerId,
    session: Option<SessionId>,
    on_progress: ProgressListener,
}

/// How a question ended.
#[derive(Clone)]
pub(super) enum Outcome {
    Answered(JsBytes),
    Crashed(Problem),
    /// The worker was ended because of other work, so the question can be put to the next.
    Restarted,
}

thread_local! {
    static QUESTIONS: PendingCalls<Outcome, PendingQuestion> = PendingCalls::default();
    static LAST_CRASH: ArcRwSignal<Option<Problem>> = ArcRwSignal::default();
    /// It is held while a table that the engine has lost is opened again.
    static REOPENING: Rc<futures::lock::Mutex<()>> = Rc::default();
}

pub(super) fn ensure_started(worker: WorkerId) -> Result<()> {
    if with_worker(worker, |_| ()).is_none() {
        let link = WorkerLink::start(worker.program, move |event| on_event(worker, event))?;
        running::insert(worker, link);
    }
    Ok(())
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
    sessions::insert(id, Some(connection), writer_handler);
    id
}

/// Starts a session whose questions carry all that their answers need.
pub fn connect_without_storage() -> SessionId {
    let id = new_id();
    sessions::insert(id, None, None);
    id
}

/// Ends a session: cancels its questions, and has every worker free what it holds for it.
pub fn disconnect(session: SessionId) {
    sessions::remove(session);
    for worker in running::ids() {
        let ids = QUESTIONS.with(|questions| {
            questions.ids_where(|question| {
                question.worker == worker && question.session == Some(session)
            })
        });
        for id in ids {
            cancel(worker, id);
        }
        send(worker, &ToWorker::Close { session }, JsBytes::default());
    }
    manifests::forget(session);
}

/// Has the engine read the metadata file at `location` as the session's table.
pub async fn open_table(session: SessionId, location: &str) -> Result<TableInfo> {
    let question = OpenTable {
        location: location.to_owned(),
        paths: sessions::connection(session)?.path_resolution(location),
    };
    let request = encode::<EngineRequest>(&question.into());
    let answer = loop {
        let asked = exchange(Program::Engine, session, &request, Rc::new(drop)).await;
        if let Some(answer) = asked.map_err(|problem| problem.in_file(location))? {
            break answer;
        }
    };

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
    let answer = ask_encoded(program, session, &request, on_progress).await?;
    Ok(answer.to_vec())
}

async fn ask_encoded(
    program: Program,
    session: SessionId,
    request: &[u8],
    on_progress: ProgressListener,
) -> Result<JsBytes> {
    loop {
        if program == Program::Engine && sessions::lost_metadata_location(session).is_some() {
            // A second opening would throw away what a load has read since the first.
            let reopening = REOPENING.with(Rc::clone);
            let _turn = reopening.lock().await;
            if let Some(location) = sessions::lost_metadata_location(session) {
                open_table(session, &location).await?;
            }
        }
        if let Some(answer) = exchange(program, session, request, on_progress.clone()).await? {
            return Ok(answer);
        }
    }
}

/// Sends an encoded question, and waits for its encoded answer. `None` means that it must be asked
/// again.
async fn exchange(
    program: Program,
    session: SessionId,
    request: &[u8],
    on_progress: ProgressListener,
) -> Result<Option<JsBytes>> {
    // A session that has been closed is asked nothing.
    sessions::check_open(session)?;
    let worker = program.into();
    ensure_started(worker)?;

    let (id, outcome) = open_question(worker, Some(session), on_progress);
    send(worker, &ToWorker::Ask { id, session }, request.into());
    match outcome.await? {
        Outcome::Answered(answer) => Ok(Some(answer)),
        Outcome::Crashed(problem) => Err(problem),
        Outcome::Restarted => Ok(None),
    }
}

/// Gives the id for a message to a worker, and its outcome. Dropping that cancels the worker's work,
/// and so does the end of the session.
pub(super) fn open_question(
    worker: WorkerId,
    session: Option<SessionId>,
    on_progress: ProgressListener,
) -> (u32, impl Future<Output = Result<Outcome>> + use<>) {
    let question = PendingQuestion {
        worker,
        session,
        on_progress,
    };
    let (id, outcome) = QUESTIONS.with(|questions| questions.open(question));
    let guard = CancelOnDrop { worker, id };
    (id, async move {
        let _guard = guard;
        outcome.await
    })
}

/// Lists the ids of a worker's open questions.
pub(super) fn open_questions(worker: WorkerId) -> Vec<u32> {
    QUESTIONS.with(|questions| questions.ids_where(|question| question.worker == worker))
}

struct CancelOnDrop {
    worker: WorkerId,
    id: u32,
}

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        cancel(self.worker, self.id);
    }
}

fn cancel(worker: WorkerId, id: u32) {
    if QUESTIONS.with(|questions| questions.cancel(id)) {
        send(worker, &ToWorker::Cancel { id }, JsBytes::default());
    }
}

fn on_event(worker: WorkerId, event: WorkerEvent) {
    let ReceivedMessage { message, payload } = match event {
        Ok(received) => received,
        Err(problem) => return end_worker(worker, Outcome::Crashed(problem)),
    };
    match message {
        FromWorker::Answer { id } => {
            QUESTIONS.with(|questions| questions.deliver(id, Outcome::Answered(payload)))
        }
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
        } => {
            let fetch = WorkerFetch {
                session,
                location,
                what,
                payload,
            };
            start_fetch(worker, id, fetch);
        }
        FromWorker::Abandon { id } => {
            if let Some(fetch) =
                with_worker(worker, |running| running.fetches.remove(&id)).flatten()
            {
                fetch.abort();
            }
        }
        FromWorker::Decoded | FromWorker::Call { .. } | FromWorker::Finished => {}
    }
}

/// Ends a worker, and gives each of its open questions this outcome.
pub(super) fn end_worker(worker: WorkerId, outcome: Outcome) {
    running::remove(worker);
    for id in open_questions(worker) {
        QUESTIONS.with(|questions| questions.deliver(id, outcome.clone()));
    }
    if worker.program == Program::Engine {
        sessions::mark_all_lost();
        last_crash().set(Some(match outcome {
            Outcome::Crashed(problem) => problem,
            _ => Problem::cancelled(),
        }));
    }
}

fn start_fetch(worker: WorkerId, id: u32, fetch: WorkerFetch) {
    let session = fetch.session;
    let (work, handle) = abortable(async move {
        let relay = async |program: Program, request: &[u8]| {
            ask_encoded(program, session, request, Rc::new(drop)).await
        };
        let (result, payload) = match fetches::perform(fetch, relay).await {
            Ok(output) => (Ok(output.fetched), output.payload),
            Err(problem) => (Err(problem), JsBytes::default()),
        };
        with_worker(worker, |running| running.fetches.remove(&id));
        send(worker, &ToWorker::Fetched { id, result }, payload);
    });
    with_worker(worker, |running| running.fetches.insert(id, handle));
    wasm_bindgen_futures::spawn_local(async move { work.await.unwrap_or_default() });
}
