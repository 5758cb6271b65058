//! Stateless workers that decode one manifest at a time. There is one for each core, up to a limit,
//! and all run one compiled module.

use std::cell::RefCell;
use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use futures::FutureExt;
use futures::channel::oneshot;
use futures::future::{LocalBoxFuture, Shared};
use icesonde_core::{Problem, Result};
use icesonde_protocol::message::ToWorker;
use js_sys::WebAssembly;
use reqwasm::http::Request;
use wasm_bindgen::JsValue;
use wasm_bindgen_futures::JsFuture;

use super::link::{Program, WorkerEvent, WorkerLink, core_count};
use crate::net::{JsBytes, site};

const MAX_DECODERS: usize = 8;

/// What a decoder hands back.
pub struct Decoded {
    /// Its encoded result.
    pub result: JsBytes,
    /// The file that it was given.
    pub file: JsBytes,
}

type DecodedSender = oneshot::Sender<Result<Decoded>>;
type SharedModule = Shared<LocalBoxFuture<'static, JsValue>>;

struct DecoderWorker {
    link: Rc<WorkerLink>,
    /// Where the result of its job goes, or `None` while it is idle.
    reply: Option<DecodedSender>,
}

struct QueuedDecode {
    message: ToWorker,
    file: JsBytes,
    reply: DecodedSender,
}

#[derive(Default)]
struct DecoderPool {
    /// The running decoders, by slot. The slot of one that has crashed is filled again when needed.
    decoders: BTreeMap<usize, DecoderWorker>,
    waiting: VecDeque<QueuedDecode>,
    module: Option<SharedModule>,
}

thread_local! {
    static POOL: RefCell<DecoderPool> = RefCell::default();
}

/// Starts the decoders before there is a file to decode.
pub fn warm_up() {
    // A failure shows again, with its message, when there is a file to decode.
    POOL.with_borrow_mut(|pool| pool.start_missing().unwrap_or_default());
}

/// Has the next idle decoder do the encoded `task` on `file`, which moves there and back.
pub async fn decode(location: &str, task: Vec<u8>, file: JsBytes) -> Result<Decoded> {
    let (reply, receiver) = oneshot::channel();
    let message = ToWorker::Decode {
        location: location.to_owned(),
        task,
    };
    POOL.with_borrow_mut(|pool| {
        pool.waiting.push_back(QueuedDecode {
            message,
            file,
            reply,
        });
        pool.dispatch();
    });
    receiver
        .await
        .map_err(|_| Problem::cancelled())?
        .map_err(|problem| problem.in_file(location))
}

impl DecoderPool {
    fn dispatch(&mut self) {
        self.waiting.retain(|job| !job.reply.is_canceled());
        while let Some(job) = self.waiting.pop_front() {
            match self.idle_decoder() {
                Ok(Some(decoder)) => {
                    decoder.link.send(&job.message, job.file);
                    decoder.reply = Some(job.reply);
                }
                Ok(None) => {
                    self.waiting.push_front(job);
                    return;
                }
                Err(problem) => job.reply.send(Err(problem)).unwrap_or_default(),
            }
        }
    }

    fn start_missing(&mut self) -> Result<()> {
        for slot in 0..core_count().min(MAX_DECODERS) {
            if let Entry::Vacant(vacant) = self.decoders.entry(slot) {
                let link =
                    WorkerLink::start(Program::Decoder, move |event| finish_job(slot, event))?;
                let link = Rc::new(link);
                vacant.insert(DecoderWorker {
                    link: link.clone(),
                    reply: None,
                });

                let compile = || {
                    compile_module()
                        .map(Option::unwrap_or_default)
                        .boxed_local()
                        .shared()
                };
                let module = self.module.get_or_insert_with(compile).clone();
                wasm_bindgen_futures::spawn_local(async move { link.give_module(&module.await) });
            }
        }
        Ok(())
    }

    fn idle_decoder(&mut self) -> Result<Option<&mut DecoderWorker>> {
        self.start_missing()?;
        Ok(self
            .decoders
            .values_mut()
            .find(|decoder| decoder.reply.is_none()))
    }
}

async fn compile_module() -> Option<JsValue> {
    let request = Request::get(&site::versioned("decoder_bg.wasm"));
    let response = request.send().await.ok()?;
    let code = JsFuture::from(response.as_raw().array_buffer().ok()?)
        .await
        .ok()?;
    JsFuture::from(WebAssembly::compile(&code)).await.ok()
}

fn finish_job(slot: usize, event: WorkerEvent) {
    POOL.with_borrow_mut(|pool| {
        let reply = pool
            .decoders
            .get_mut(&slot)
            .and_then(|decoder| decoder.reply.take());
        if event.is_err() {
            pool.decoders.remove(&slot);
            // The module may be what failed, and is then downloaded again.
            pool.module
                .take_if(|module| module.peek().is_some_and(JsValue::is_undefined));
        }
        if let Some(reply) = reply {
            let result = event.map(|received| {
                let mut result = received.payload;
                let file = JsBytes(result.0.drain(1..).collect());
                Decoded { result, file }
            });
            reply.send(result).unwrap_or_default();
        }
        pool.dispatch();
    });
}
