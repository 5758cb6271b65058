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
    pub inquiry: &'a AnalysisRequest,
}

impl<'a> Analysis<'a> {
    pub(crate) fn new(
        table: &'a Arc<Table>,
        inquiry: &'a AnalysisRequest,
        surveys: Collected,
    ) -> Result<Self> {
        let narrowing = match inquiry.topic {
            Topic::Pruning => ScopeUse::ByFilter,
            Topic::Clustering | Topic::Compaction | Topic::Deletes => ScopeUse::ByPartition,
            _ => ScopeUse::None,
        };
        let mut context = SnapshotContext::new(
            table,
            inquiry.scope.clone(),
            narrowing,
            inquiry.subject.clone(),
            surveys,
        )?;
        let options = Options(&inquiry.options);
        context.named_columns = COLUMN_OPTIONS
            .iter()
            .filter_map(|name| options.text(name)?.parse().ok())
            .collect();
        Ok(Self { context, inquiry })
    }

    pub(crate) fn options(&self) -> Options<'a> {
        Options(&self.inquiry.options)
    }
}

impl<'a> Deref for Analysis<'a> {
    type Target = SnapshotContext<'a>;

    fn deref(&self) -> &Self::Target {
        &self.context
    }
}
