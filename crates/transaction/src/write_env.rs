//! The way to a store and its catalog.

use std::sync::Arc;

use arrow::array::RecordBatch;
use async_trait::async_trait;
use icesonde_client::catalog_io::CatalogIo;
use icesonde_core::subquery::{SubqueryRequest, SubqueryResult};
use icesonde_core::{Result, Storage};
use icesonde_table::manifest_cache::ManifestDecoder;

/// Runs SQL for a change whose rows come from a query.
#[async_trait(?Send)]
pub trait QueryRunner {
    /// Runs a query to its end, and holds its rows.
    async fn query(&self, query: SubqueryRequest) -> Result<SubqueryResult>;

    /// Gives some of a query's rows from `offset` on, and past the last one none.
    async fn rows(&self, run: u32, offset: u64) -> Result<RecordBatch>;
}

/// All that a change reads and writes through.
#[derive(Clone)]
pub struct WriteEnv {
    pub storage: Arc<dyn Storage>,
    pub decoder: Arc<dyn ManifestDecoder>,
    pub catalog_io: Arc<dyn CatalogIo>,
    pub queries: Arc<dyn QueryRunner>,
    pub bounds: MemoryLimits,
}

/// How much is held in memory at a time.
#[derive(Clone, Copy)]
pub struct MemoryLimits {
    /// A larger file goes up in parts of this size.
    pub part_bytes: usize,
    /// Of rows that wait for their files.
    pub waiting_bytes: usize,
    pub sorted_bytes: usize,
}

impl Default for MemoryLimits {
    fn default() -> Self {
        Self {
            part_bytes: 16 << 20,
            waiting_bytes: 96 << 20,
            sorted_bytes: 192 << 20,
        }
    }
}
