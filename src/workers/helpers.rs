//! Stateless workers that decode one file at a time. There is one for each core, up to a limit.

use std::cell::RefCell;
use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, VecDeque};

use futures::channel::oneshot;
use icesonde_core::{Problem, Result};
use icesonde_protocol::message::ToWorker;
use js_sys::Uint8Array;
use leptos::prelude::window;

use super::link::{Program, WorkerEvent, WorkerLink};

const MAX_HELPERS: usize = 8;

type DecodedSender = oneshot::Sender<Result<Uint8Array>>;

struct HelperWorker {
    link: WorkerLink,
    /// Where the result of its job goes, or `None` while it is idle.
    reply: Option<DecodedSender>,
}

struct QueuedDecode {
    message: ToWorker,
    file: Uint8Array,
    reply: DecodedSender,
}

#[derive(Default)]
struct HelperPool {
    /// The running helpers, by slot. The slot of one that has crashed is filled again when needed.
    helpers: BTreeMap<usize, HelperWorker>,
    waiting: VecDeque<QueuedDecode>,
}

thread_local! {
    static POOL: RefCell<HelperPool> = RefCell::default();
}

/// Starts the helpers before there is a file to decode.
pub fn warm_up() {
    // A failure shows again, with its message, when there is a file to decode.
    POOL.with_borrow_mut(|pool| pool.start_missing().unwrap_or_default());
}

/// Has the next idle helper do the encoded `task` on `file`, and returns its encoded result.
pub async fn decode(location: &str, task: Vec<u8>, file: Uint8Array) -> Result<Uint8Array> {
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

impl HelperPool {
    fn dispatch(&mut self) {
        self.waiting.retain(|job| !job.reply.is_canceled());
        while let Some(job) = self.waiting.pop_front() {
            match self.idle_helper() {
                Ok(Some(helper)) => {
                    helper.link.send(&job.message, Some(job.file));
                    helper.reply = Some(job.reply);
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
        let cores = window().navigator().hardware_concurrency() as usize;
        for slot in 0..cores.clamp(1, MAX_HELPERS) {
            if let Entry::Vacant(vacant) = self.helpers.entry(slot) {
                let link =
                    WorkerLink::start(Program::Engine, move |event| finish_job(slot, event))?;
                vacant.insert(HelperWorker { link, reply: None });
            }
        }
        Ok(())
    }

    fn idle_helper(&mut self) -> Result<Option<&mut HelperWorker>> {
        self.start_missing()?;
        Ok(self
            .helpers
            .values_mut()
            .find(|helper| helper.reply.is_none()))
    }
}

fn finish_job(slot: usize, event: WorkerEvent) {
    POOL.with_borrow_mut(|pool| {
        let reply = pool
            .helpers
            .get_mut(&slot)
            .and_then(|helper| helper.reply.take());
        if event.is_err() {
            pool.helpers.remove(&slot);
        }
        if let Some(reply) = reply {
            let result = event.map(|received| received.payload);
            reply.send(result).unwrap_or_default();
        }
        pool.dispatch();
    });
}
