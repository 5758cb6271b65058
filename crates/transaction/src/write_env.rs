//! All that a change reads and writes through, and how much memory it may use.

use std::sync::Arc;

use arrow::array::RecordBatch;
use async_trait::async_trait;
use icesonde_client::catalog_io::CatalogIo;
use icesonde_core::subquery::{SubqueryRequest, SubqueryResult};
use icesonde_core::{Result, Storage};
use icesonde_table::manifest_decoder::ManifestDecoder;

/// Runs SQL for a change whose rows come from a query.
#[async_trait(?Send)]
pub trait QueryRunner {
    /// Runs a query to its end, and holds its rows.
    async fn query(&self, query: SubqueryRequest) -> Result<SubqueryResult>;

    /// Gives some of a query's rows from `offset` on. Past the last row, the batch is empty.
    async fn rows(&self, run: u32, offset: u64) -> Result<RecordBatch>;
}

/// All that a change reads and writes through.
#[derive(Clone)]
pub struct WriteEnv {
    /// Reads and lists the files of the table and of any input.
    pub storage: Arc<dyn Storage>,
    /// Decodes the manifests that are read.
    pub decoder: Arc<dyn ManifestDecoder>,
    /// Sends the catalog's requests and every write to the store, and tells the time.
    pub catalog_io: Arc<dyn CatalogIo>,
    /// Runs the queries that give or choose rows.
    pub queries: Arc<dyn QueryRunner>,
    /// Bounds the memory that writing files takes.
    pub memory_limits: MemoryLimits,
}

/// How many bytes are held in memory at a time.
#[derive(Clone, Copy)]
pub struct MemoryLimits {
    /// A larger file is uploaded in parts of this size.
    pub upload_part_bytes: usize,
    /// The most that all partitions together hold of rows and files that are not yet uploaded.
    pub write_buffer_bytes: usize,
    /// The most that a sort holds before it spills rows to the store.
    pub sort_buffer_bytes: usize,
}

impl Default for MemoryLimits {
    fn default() -> Self {
        Self {
            upload_part_bytes: 16 << 20,
            write_buffer_bytes: 96 << 20,
            sort_buffer_bytes: 192 << 20,
        }
    }
}
