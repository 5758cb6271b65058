//! One worker: starts it, checks that it is from this release, and passes messages.

use std::cell::RefCell;
use std::rc::Rc;

use icesonde_core::{Cause, Problem, Result};
use icesonde_protocol::FINGERPRINT;
use icesonde_protocol::message::{FromWorker, ToWorker, decode, encode};
use js_sys::{Array, Set, Uint8Array};
use wasm_bindgen::prelude::*;
use web_sys::{Event, MessageEvent, MessagePort, Worker, WorkerOptions};

use crate::net::{JsBytes, site};

/// What `worker.js` says if it cannot get a part of the worker's program.
const NOT_LOADED: &str = "not loaded";

/// A message from a worker, and the bytes that came with it.
pub struct ReceivedMessage {
    /// The decoded message.
    pub message: FromWorker,
    /// The bytes that were transferred beside the message, which may be empty.
    pub payload: JsBytes,
}

/// A message from a worker, or why the worker is of no more use.
pub type WorkerEvent = Result<ReceivedMessage>;

/// The WebAssembly program that a worker runs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Program {
    /// It reads table metadata.
    Engine,
    /// It decodes manifests.
    Decoder,
    /// It reads data files, and holds results.
    Scanner,
    /// It previews and commits changes.
    Writer,
    /// It runs queries.
    Sql,
}

/// The page's end of the channel to one worker. Dropping it ends the worker.
pub struct WorkerLink {
    worker: Worker,
    /// The messages that wait for the worker's greeting, or `None` once that has come.
    outbox: Rc<RefCell<Option<Vec<Array>>>>,
    _listener: Closure<dyn Fn(Event)>,
}

impl WorkerLink {
    /// Starts a worker. `on_event` gets each of its messages, and its failure to load or its crash.
    pub fn start(program: Program, on_event: impl Fn(WorkerEvent) + 'static) -> Result<Self> {
        let options = WorkerOptions::new();
        options.set_name(["engine", "decoder", "scanner", "writer", "sql"][program as usize]);
        let worker = Worker::new_with_options(&site::versioned("worker.js"), &options)
            .map_err(|_| load_failure(program))?;
        let outbox = Rc::new(RefCell::new(Some(Vec::new())));

        let listener = Closure::<dyn Fn(Event)>::new({
            let worker = worker.clone();
            let outbox = outbox.clone();
            move |event: Event| {
                let data = event.dyn_ref().map(MessageEvent::data).unwrap_or_default();
                if let Some(parts) = data.dyn_ref::<Array>() {
                    return on_event(decode_message(parts));
                }
                // Anything else is the worker's greeting if it comes first, and otherwise a crash.
                match (outbox.take(), data.as_string()) {
                    (Some(waiting), Some(greeting)) if greeting == FINGERPRINT => {
                        for parts in &waiting {
                            post(&worker, parts);
                        }
                    }
                    (Some(_), _) => on_event(Err(load_failure(program))),
                    (None, Some(reason)) if reason == NOT_LOADED => {
                        on_event(Err(load_failure(program)))
                    }
                    (None, reason) => {
                        leptos::logging::error!("worker: {}", reason.unwrap_or_default());
                        on_event(Err(crash(program)));
                    }
                }
            }
        });
        worker.set_onmessage(Some(listener.as_ref().unchecked_ref()));
        worker.set_onerror(Some(listener.as_ref().unchecked_ref()));
        Ok(Self {
            worker,
            outbox,
            _listener: listener,
        })
    }

    /// Gives a decoder its compiled program, or anything else if that could not be had.
    pub fn give_module(&self, module: &JsValue) {
        self.worker.post_message(module).unwrap_or_default();
    }

    /// Whether the worker has started, and takes messages.
    pub fn is_ready(&self) -> bool {
        self.outbox.borrow().is_none()
    }

    /// Sends a message once the worker is ready. The payload's buffers move to the worker.
    pub fn send(&self, message: &ToWorker, payload: JsBytes) {
        self.send_parts(message, payload.0.into_iter().map(JsValue::from).collect());
    }

    /// Sends a message with one end of a channel.
    pub fn send_port(&self, message: &ToWorker, port: MessagePort) {
        self.send_parts(message, Array::of1(&port));
    }

    fn send_parts(&self, message: &ToWorker, parts: Array) {
        parts.unshift(&Uint8Array::from(&encode(message)[..]));
        match &mut *self.outbox.borrow_mut() {
            Some(waiting) => waiting.push(parts),
            None => post(&self.worker, &parts),
        }
    }
}

impl Drop for WorkerLink {
    fn drop(&mut self) {
        self.worker.set_onmessage(None);
        self.worker.set_onerror(None);
        self.worker.terminate();
    }
}

/// Returns how many cores the browser says that it can use, which is at least one.
pub fn core_count() -> usize {
    (leptos::prelude::window().navigator().hardware_concurrency() as usize).max(1)
}

fn decode_message(parts: &Array) -> WorkerEvent {
    let encoded = parts.shift().unchecked_into::<Uint8Array>().to_vec();
    Ok(ReceivedMessage {
        message: decode(&encoded)?,
        payload: JsBytes(parts.iter().map(JsCast::unchecked_into).collect()),
    })
}

fn post(worker: &Worker, parts: &Array) {
    // Pieces may share a buffer, which can be named only once.
    let transferred = Set::default();
    for part in parts.iter() {
        match part.dyn_ref::<Uint8Array>() {
            Some(piece) => transferred.add(&piece.buffer()),
            None => transferred.add(&part),
        };
    }
    worker
        .post_message_with_transfer(parts, &Array::from(&transferred))
        .unwrap_or_default();
}

fn load_failure(program: Program) -> Problem {
    let problem = match program {
        Program::Engine | Program::Decoder => Problem::new(
            Cause::Crashed,
            "the metadata worker could not be loaded, or is from another Icesonde release",
        )
        .with_remedy("Reload the page."),
        Program::Scanner => Problem::new(
            Cause::Unreachable,
            "the data file reader could not be loaded, or is from another Icesonde release",
        )
        .with_remedy("Reload the page."),
        Program::Writer => Problem::new(
            Cause::Unreachable,
            "the writer could not be loaded, or is from another Icesonde release",
        )
        .with_remedy("Go online, and reload the page."),
        Program::Sql => Problem::new(
            Cause::Unreachable,
            "the SQL engine could not be loaded, or is from another Icesonde release",
        )
        .with_remedy(
            "Go online, and reload the page. Under ./x run, wait until the terminal says that \
             the SQL worker is ready; if it has, start ./x run again.",
        ),
    };
    match site::launcher() {
        Some(_) => problem.with_remedy(
            "If the launcher has stopped, start it again, and open the address that it prints. \
             Otherwise reload the page.",
        ),
        None => problem,
    }
}

fn crash(program: Program) -> Problem {
    match program {
        Program::Engine | Program::Decoder | Program::Scanner | Program::Writer => Problem::new(
            Cause::Crashed,
            "the worker ran out of memory, or read data that it could not handle",
        ),
        Program::Sql => Problem::new(
            Cause::Crashed,
            "the query needs more memory than a browser tab has, or is nested too deeply",
        )
        .with_remedy("Filter or simplify the query, or run it in Spark or Trino."),
    }
}
