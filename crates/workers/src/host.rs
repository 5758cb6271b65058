//! What the engine, the scanner and the writer share: sessions, and questions that can be
//! cancelled.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use futures::future::{AbortHandle, LocalBoxFuture, abortable};
use icesonde_protocol::message::{Decodable, FromWorker, SessionId, ToWorker, decode, encode};
use web_sys::MessagePort;

use crate::peer_port::PeerPort;
use crate::port::Attachments;
use crate::remote::{FetchReply, RemoteStorage};
use crate::{port, remote, scheduler};

/// Answers a question, given its session and its id, with the encoded `Result`.
type AnswerFn<S, R> = fn(Rc<S>, u32, R) -> LocalBoxFuture<'static, Vec<u8>>;

/// Runs the questions of one worker. `S` is its session, and `R` its own request enum.
pub struct WorkerHost<S, R> {
    open: fn(Arc<RemoteStorage>) -> S,
    answer: AnswerFn<S, R>,
    sessions: RefCell<HashMap<SessionKey, Rc<S>>>,
    running: RefCell<HashMap<QuestionKey, AbortHandle>>,
    /// The ports of the workers that may ask too, by the ids that the page gave them.
    connections: RefCell<HashMap<u32, PeerPort>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct SessionKey {
    /// The connection that has the session to itself, if one has.
    owner: Option<u32>,
    id: SessionId,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct QuestionKey {
    /// The connection on which it was asked, or `None` if the page asked it.
    connection: Option<u32>,
    id: u32,
}

impl<S: 'static, R: Decodable + 'static> WorkerHost<S, R> {
    /// Serves the page from now on. It calls `open` at a session's first question, and `answer` for
    /// each.
    pub fn serve(open: fn(Arc<RemoteStorage>) -> S, answer: AnswerFn<S, R>) {
        let host = Rc::new(Self {
            open,
            answer,
            sessions: RefCell::default(),
            running: RefCell::default(),
            connections: RefCell::default(),
        });
        scheduler::install();
        port::listen(move |message, attachments| host.handle(message, attachments));
    }

    /// Acts on a message from the page. Those for a decoder or the SQL worker are ignored.
    fn handle(self: &Rc<Self>, message: ToWorker, attachments: Attachments) {
        scheduler::begin_turn();
        match message {
            ToWorker::Ask { id, session } => {
                let question = QuestionKey {
                    connection: None,
                    id,
                };
                let session = SessionKey {
                    owner: None,
                    id: session,
                };
                self.start(question, session, attachments.payload());
            }
            ToWorker::Cancel { id } => self.cancel(id),
            ToWorker::Connect { id, is_private } => {
                if let Some(port) = attachments.port {
                    self.connect(id, port, is_private.then_some(id));
                }
            }
            ToWorker::Ping { id } => port::send(&FromWorker::Answer { id }, &[]),
            ToWorker::Close { session } => {
                self.sessions
                    .borrow_mut()
                    .retain(|key, _| key.id != session);
            }
            ToWorker::Fetched { id, result } => {
                let payload = attachments.payload();
                remote::deliver(id, result.map(|fetched| FetchReply { fetched, payload }))
            }
            ToWorker::Decode { .. }
            | ToWorker::UseScanner { .. }
            | ToWorker::Start(_)
            | ToWorker::Reply { .. } => {}
        }
    }

    fn connect(self: &Rc<Self>, connection: u32, port: MessagePort, owner: Option<u32>) {
        let host = self.clone();
        let port = PeerPort::open(port, move |message, request| {
            scheduler::begin_turn();
            if let ToWorker::Ask { id, session } = message {
                let question = QuestionKey {
                    connection: Some(connection),
                    id,
                };
                let session = SessionKey { owner, id: session };
                host.start(question, session, request);
            }
        });
        self.connections.borrow_mut().insert(connection, port);
    }

    /// Stops the page's question of this id, or all the work of the connection that has it.
    fn cancel(&self, id: u32) {
        self.running.borrow_mut().retain(|question, handle| {
            let is_cancelled = question.connection.unwrap_or(question.id) == id;
            if is_cancelled {
                handle.abort();
            }
            !is_cancelled
        });
        if self.connections.borrow_mut().remove(&id).is_some() {
            self.sessions
                .borrow_mut()
                .retain(|key, _| key.owner != Some(id));
        }
    }

    fn start(self: &Rc<Self>, question: QuestionKey, key: SessionKey, request: Vec<u8>) {
        let open = || Rc::new((self.open)(Arc::new(RemoteStorage { session: key.id })));
        let session = self
            .sessions
            .borrow_mut()
            .entry(key)
            .or_insert_with(open)
            .clone();

        let host = self.clone();
        let (work, handle) = abortable(async move {
            let answer = match decode(&request) {
                Ok(request) => (host.answer)(session, question.id, request).await,
                Err(problem) => encode(&Err::<(), _>(problem)),
            };
            host.running.borrow_mut().remove(&question);
            host.reply(question, &answer);
        });
        self.running.borrow_mut().insert(question, handle);
        wasm_bindgen_futures::spawn_local(async move { work.await.unwrap_or_default() });
    }

    fn reply(&self, question: QuestionKey, answer: &[u8]) {
        let message = FromWorker::Answer { id: question.id };
        let Some(connection) = question.connection else {
            return port::send(&message, answer);
        };
        if let Some(port) = self.connections.borrow().get(&connection) {
            port.send(&message, answer);
        }
    }
}
