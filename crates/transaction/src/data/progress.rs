//! Reports the progress of long work.

use std::cell::Cell;

use icesonde_core::Result;
use icesonde_core::coverage::{Coverage, Progress};

use crate::write_env::WriteEnv;

/// How long work may run without a pause. A worker hears of a cancellation only while it waits.
const YIELD_INTERVAL_MS: i64 = 250;

/// Reports rows as a percentage of all that a piece of work passes over.
pub struct ProgressMeter<'a> {
    env: &'a WriteEnv,
    progress: Progress<'a>,
    total: u64,
    done: Cell<u64>,
    yielded_ms: Cell<i64>,
}

impl<'a> ProgressMeter<'a> {
    /// Starts a meter for about `total` rows, or for bytes if [`Self::advance`] is given those.
    pub(crate) fn new(env: &'a WriteEnv, progress: Progress<'a>, total: u64) -> Self {
        Self {
            env,
            progress,
            total,
            done: Cell::new(0),
            yielded_ms: Cell::new(env.catalog_io.now_ms()),
        }
    }

    /// Counts more rows as done, up to 99%, and now and then pauses so that it can be cancelled.
    pub(crate) async fn advance(&self, rows: usize) -> Result<()> {
        self.done.set(self.done.get() + rows as u64);
        let percent = (self.done.get().saturating_mul(100) / self.total.max(1)).min(99) as u32;
        (self.progress)(Coverage {
            manifests: Some(100),
            read: percent,
        });

        let catalog_io = &self.env.catalog_io;
        if catalog_io.now_ms() - self.yielded_ms.get() > YIELD_INTERVAL_MS {
            catalog_io.pause(0).await?;
            self.yielded_ms.set(catalog_io.now_ms());
        }
        Ok(())
    }
}
