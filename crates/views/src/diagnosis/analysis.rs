//! A diagnosis under way: the snapshot, and what the page has asked about it.

use std::ops::Deref;
use std::sync::Arc;

use icesonde_core::Result;
use icesonde_maintenance::collect::collected::Collected;
use icesonde_maintenance::context::{ScopeUse, SnapshotContext};
use icesonde_protocol::diagnosis::{AnalysisRequest, Topic};
use icesonde_table::table::Table;

use crate::options::Options;

/// The options that name a column by its id.
pub(crate) const COLUMN_OPTIONS: [&str; 4] = ["column", "by", "then", "last"];

pub(crate) struct Analysis<'a> {
    context: SnapshotContext<'a>,
    pub request: &'a AnalysisRequest,
}

impl<'a> Analysis<'a> {
    pub(crate) fn new(
        table: &'a Arc<Table>,
        request: &'a AnalysisRequest,
        collected: Collected,
    ) -> Result<Self> {
        let narrowing = match request.topic {
            Topic::Pruning => ScopeUse::ByFilter,
            Topic::Clustering | Topic::Compaction | Topic::Deletes => ScopeUse::ByPartition,
            _ => ScopeUse::None,
        };
        let mut context = SnapshotContext::new(
            table,
            request.scope.clone(),
            narrowing,
            request.subject.clone(),
            collected,
        )?;
        let options = Options(&request.options);
        context.named_columns = COLUMN_OPTIONS
            .iter()
            .filter_map(|name| options.text(name)?.parse().ok())
            .collect();
        Ok(Self { context, request })
    }

    pub(crate) fn options(&self) -> Options<'a> {
        Options(&self.request.options)
    }
}

impl<'a> Deref for Analysis<'a> {
    type Target = SnapshotContext<'a>;

    fn deref(&self) -> &Self::Target {
        &self.context
    }
}
