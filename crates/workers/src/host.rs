//! What the engine, the scanner and the writer share: sessions, and questions that can be
//! cancelled.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use futures::future::{AbortHandle, LocalBoxFuture, abortable};
use icesonde_protocol::message::{Decodable, FromWorker, SessionId, ToWorker, decode, encode};

use crate::remote::{FetchReply, RemoteStorage};
use crate::{port, remote};

/// Answers a question, given its session and its id, with the encoded `Result`.
type AnswerFn<S, R> = fn(Rc<S>, u32, R) -> LocalBoxFuture<'static, Vec<u8>>;

/// Runs the questions of one worker. `S` is its session, and `R` its own request enum.
pub struct WorkerHost<S, R> {
    open: fn(Arc<RemoteStorage>) -> S,
    answer: AnswerFn<S, R>,
    sessions: RefCell<HashMap<SessionId, Rc<S>>>,
    running: Rc<RefCell<HashMap<u32, AbortHandle>>>,
}

impl<S: 'static, R: Decodable + 'static> WorkerHost<S, R> {
    /// Makes a host that calls `open` at a session's first question, and `answer` for each.
    pub fn new(open: fn(Arc<RemoteStorage>) -> S, answer: AnswerFn<S, R>) -> Self {
        Self {
            open,
            answer,
            sessions: RefCell::default(),
            running: Rc::default(),
        }
    }

    /// Acts on a message from the page. Those for a helper or the SQL worker are ignored.
    pub fn handle(&self, message: ToWorker, payload: Vec<u8>) {
        match message {
            ToWorker::Ask { id, session } => self.start(id, session, payload),
            ToWorker::Cancel { id } => {
                if let Some(handle) = self.running.borrow_mut().remove(&id) {
                    handle.abort();
                }
            }
            ToWorker::Close { session } => {
                self.sessions.borrow_mut().remove(&session);
            }
            ToWorker::Fetched { id, result } => {
                remote::deliver(id, result.map(|fetched| FetchReply { fetched, payload }))
            }
            ToWorker::Decode { .. } | ToWorker::Start(_) | ToWorker::Reply { .. } => {}
        }
    }

    fn start(&self, id: u32, session: SessionId, request: Vec<u8>) {
        let open = || Rc::new((self.open)(Arc::new(RemoteStorage { session })));
        let session = self
            .sessions
            .borrow_mut()
            .entry(session)
            .or_insert_with(open)
            .clone();

        let answer = self.answer;
        let running = self.running.clone();
        let (work, handle) = abortable(async move {
            let answer = match decode(&request) {
                Ok(request) => answer(session, id, request).await,
                Err(problem) => encode(&Err::<(), _>(problem)),
            };
            running.borrow_mut().remove(&id);
            port::send(&FromWorker::Answer { id }, &answer);
        });
        self.running.borrow_mut().insert(id, handle);
        wasm_bindgen_futures::spawn_local(async move { work.await.unwrap_or_default() });
    }
}
