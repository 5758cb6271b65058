//! Stateless workers that decode one file at a time. There is one for each core up to a limit.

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

type Done = oneshot::Sender<Result<Uint8Array>>;

struct Helper {
    link: WorkerLink,
    job: Option<Done>,
}

#[derive(Default)]
struct Pool {
    helpers: BTreeMap<usize, Helper>,
    waiting: VecDeque<(ToWorker, Uint8Array, Done)>,
}

thread_local! {
    static POOL: RefCell<Pool> = RefCell::default();
}

pub fn warm_up() {
    // A failure shows again, with its message, when there is a file to decode.
    POOL.with_borrow_mut(|pool| pool.start_missing().unwrap_or_default());
}

/// The helper's encoded result.
pub async fn decode(location: &str, task: Vec<u8>, file: Uint8Array) -> Result<Uint8Array> {
    let (done, result) = oneshot::channel();
    POOL.with_borrow_mut(|pool| {
        pool.waiting.push_back((
            ToWorker::Decode {
                location: location.to_owned(),
                task,
            },
            file,
            done,
        ));
        pool.dispatch();
    });
    result
        .await
        .map_err(|_| Problem::cancelled())?
        .map_err(|problem| problem.in_file(location))
}

impl Pool {
    fn dispatch(&mut self) {
        self.waiting.retain(|(.., done)| !done.is_canceled());
        while let Some((message, file, done)) = self.waiting.pop_front() {
            match self.idle_helper() {
                Ok(Some(helper)) => {
                    helper.link.send(&message, Some(file));
                    helper.job = Some(done);
                }
                Ok(None) => return self.waiting.push_front((message, file, done)),
                Err(problem) => drop(done.send(Err(problem))),
            }
        }
    }

    fn start_missing(&mut self) -> Result<()> {
        for slot in 0..(window().navigator().hardware_concurrency() as usize).clamp(1, MAX_HELPERS)
        {
            if let Entry::Vacant(vacant) = self.helpers.entry(slot) {
                vacant.insert(Helper {
                    link: WorkerLink::start(Program::Engine, move |heard| finish(slot, heard))?,
                    job: None,
                });
            }
        }
        Ok(())
    }

    fn idle_helper(&mut self) -> Result<Option<&mut Helper>> {
        self.start_missing()?;
        Ok(self
            .helpers
            .values_mut()
            .find(|helper| helper.job.is_none()))
    }
}

fn finish(slot: usize, heard: WorkerEvent) {
    POOL.with_borrow_mut(|pool| {
        let job = pool
            .helpers
            .get_mut(&slot)
            .and_then(|helper| helper.job.take());
        if heard.is_err() {
            pool.helpers.remove(&slot);
        }
        if let Some(done) = job {
            drop(done.send(heard.map(|(_, result)| result)));
        }
        pool.dispatch();
    });
}
