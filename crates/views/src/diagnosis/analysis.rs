//! Holds a diagnosis under way: the snapshot, and what the page has asked about it.

use std::ops::Deref;
use std::sync::Arc;

use icesonde_core::Result;
use icesonde_dialect::filter::FilterReading;
use icesonde_maintenance::collect::collected::Collected;
use icesonde_maintenance::context::{ScopeUse, SnapshotContext};
use icesonde_protocol::diagnosis::{AnalysisRequest, Topic};
use icesonde_table::table::Table;

use crate::options::Options;
use crate::row_sample::proposed_spec;

/// The option that names the column which the Clustering view draws.
pub(crate) const DRAWN_COLUMN_OPTION: &str = "column";
/// The options that name the columns of a simulated sort, in their order.
pub(crate) const SORT_COLUMN_OPTIONS: [&str; 3] = ["by", "then", "last"];
/// The option that holds the fields of a proposed partition spec.
pub(crate) const PARTITION_FIELDS_OPTION: &str = "fields";

/// A request for a diagnosis. It dereferences to the context of the snapshot that it is about.
pub(crate) struct Analysis<'a> {
    context: SnapshotContext<'a>,
    pub request: &'a AnalysisRequest,
}

impl<'a> Analysis<'a> {
    /// Starts from what has been read. Only some topics heed the request's filter or partition.
    pub(crate) fn new(
        table: &'a Arc<Table>,
        request: &'a AnalysisRequest,
        collected: Collected,
    ) -> Result<Self> {
        let scope_use = match request.topic {
            Topic::Pruning => ScopeUse::ByFilter,
            Topic::Clustering | Topic::Compaction | Topic::Deletes => ScopeUse::ByPartition,
            _ => ScopeUse::None,
        };
        let mut context = SnapshotContext::new(
            table,
            request.scope.clone(),
            scope_use,
            request.identity.clone(),
            collected,
        )?;

        // Each of these options holds a field id.
        let options = Options(&request.options);
        context.named_columns = [DRAWN_COLUMN_OPTION]
            .into_iter()
            .chain(SORT_COLUMN_OPTIONS)
            .filter_map(|name| options.text(name)?.parse().ok())
            .collect();
        let mut analysis = Self { context, request };
        if matches!(
            request.topic,
            Topic::Pruning | Topic::Clustering | Topic::Repartitioning
        ) {
            let estimated = analysis.estimated_columns()?;
            analysis.context.named_columns.extend(estimated);
        }
        Ok(analysis)
    }

    /// Has the findings come without statements.
    pub(crate) fn without_statements(mut self) -> Self {
        self.context.wants_statements = false;
        self
    }

    /// Returns the columns that an estimate of a layout needs: the filter's, and those of the
    /// default spec and the proposed one.
    fn estimated_columns(&self) -> Result<Vec<i32>> {
        let mut field_ids = match &self.request.scope.filter {
            Some(filter) => self
                .table
                .read_filter(FilterReading::Rewritten, filter)?
                .predicate()
                .field_ids(),
            None => Vec::new(),
        };
        // A mistake in the fields is reported below their box.
        let proposed = proposed_spec(self.table, self.partition_fields()).ok();
        for spec in self.default_spec().into_iter().chain(&proposed) {
            field_ids.extend(spec.fields.iter().flat_map(|field| &field.term.source_ids));
        }
        Ok(field_ids)
    }

    /// Returns the fields of the proposed partition spec as they were typed, which may be empty.
    pub(crate) fn partition_fields(&self) -> &'a str {
        self.options()
            .text(PARTITION_FIELDS_OPTION)
            .unwrap_or_default()
    }

    /// Returns the values of the topic's controls.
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
