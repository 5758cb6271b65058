//! Reports the progress of long work.

use std::cell::Cell;

use icesonde_client::write_request::WriteRequest;
use icesonde_core::Result;
use icesonde_core::coverage::{Coverage, Progress};

use crate::write_env::WriteEnv;

/// A worker hears of a cancellation only while it waits.
const YIELD_INTERVAL_MS: i64 = 250;

/// Reports rows as a share of all that a piece of work passes over.
pub struct ProgressMeter<'a> {
    env: &'a WriteEnv,
    progress: Progress<'a>,
    total: u64,
    done: Cell<u64>,
    yielded_ms: Cell<i64>,
}

impl<'a> ProgressMeter<'a> {
    pub(crate) fn new(env: &'a WriteEnv, progress: Progress<'a>, total: u64) -> Self {
        Self {
            env,
            progress,
            total,
            done: Cell::new(0),
            yielded_ms: Cell::new(env.catalog_io.now_ms()),
        }
    }

    pub(crate) async fn advance(&self, rows: usize) -> Result<()> {
        self.done.set(self.done.get() + rows as u64);
        let percent = (self.done.get().saturating_mul(100) / self.total.max(1)).min(99) as u32;
        (self.progress)(Coverage {
            manifests: Some(100),
            read: percent,
        });
        if self.env.catalog_io.now_ms() - self.yielded_ms.get() > YIELD_INTERVAL_MS {
            self.env
                .catalog_io
                .ask(WriteRequest::Pause { ms: 0 })
                .await?;
            self.yielded_ms.set(self.env.catalog_io.now_ms());
        }
        Ok(())
    }
}
