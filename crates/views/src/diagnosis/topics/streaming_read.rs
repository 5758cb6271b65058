//! The section of the Writers view on how Flink reads the table as a stream.

use icesonde_core::commits::Operation;
use icesonde_core::quoting::Engine;
use icesonde_core::units::counted;
use icesonde_dialect::engine_dialect::EngineDialect;
use icesonde_protocol::diagnosis::Block;
use icesonde_table::history::operation;
use icesonde_table::lineage::{gap_before, kinship};

use crate::diagnosis::analysis::Analysis;
use crate::diagnosis::report::TopicReport;

pub(super) fn streaming_read(analysis: &Analysis, report: &mut TopicReport) {
    report.half_section("Streaming read", "from the pinned snapshot");
    let Some(id) = analysis.request.scope.snapshot else {
        report.text("Nothing has been committed.");
        return;
    };
    let lineage = kinship(
        analysis.table,
        Some(id),
        analysis.table.metadata.current_snapshot_id,
    );
    if lineage.common != Some(id) {
        let gap = lineage
            .ahead
            .last()
            .and_then(|oldest| gap_before(analysis.table, oldest));
        let why = gap.map_or("it is not on main".to_owned(), |gap| {
            format!("no line of parents leads from it to the current one: {gap}")
        });
        report.warn(format!("Flink cannot start at this snapshot, as {why}."));
        return;
    }
    // Flink quotes as Spark does, and has one level of namespace as Trino does.
    let (dialect, subject) = (EngineDialect(Engine::Spark), &analysis.request.subject);
    let (namespace, own) = subject.name.split_at(subject.name.len().saturating_sub(1));
    let levels = [subject.catalog.clone(), namespace.join("."), own.concat()];
    let table = Vec::from_iter(
        levels
            .iter()
            .filter(|level| !level.is_empty())
            .map(|level| dialect.quoted_name(level)),
    )
    .join(".");
    let options = [
        ("streaming", "true".to_owned()),
        ("monitor-interval", "60s".to_owned()),
        (
            "starting-strategy",
            "INCREMENTAL_FROM_SNAPSHOT_ID".to_owned(),
        ),
        ("start-snapshot-id", id.to_string()),
    ];
    let options = Vec::from_iter(
        options
            .iter()
            .map(|(name, value)| format!("\n  '{name}' = '{value}'")),
    )
    .join(",");
    let text = format!(
        "SET 'execution.runtime-mode' = 'streaming';\nSET 'table.exec.iceberg.use-flip27-source' = 'true';\nSELECT * FROM {table} /*+ OPTIONS({options}) */;"
    );
    report
        .add(Block::Code {
            title: "Flink SQL".to_owned(),
            text,
        })
        .aside("It starts with this commit.");
    let is_skipped = |kind| matches!(kind, Operation::Overwrite | Operation::Delete);
    if let skipped @ 1.. = lineage
        .ahead
        .iter()
        .copied()
        .chain(analysis.snapshot())
        .filter(|one| is_skipped(operation(one)))
        .count()
    {
        report.warn(format!(
            "Flink streams only appends, and skips overwrites and deletes. From this snapshot on, it would skip {}.",
            counted(skipped as u64, "commit")
        ));
    }
}
