//! Writes the section of the Writers view on how Flink reads the table as a stream.

use icesonde_core::SnapshotId;
use icesonde_core::catalog::TableIdentity;
use icesonde_core::commits::Operation;
use icesonde_core::quoting::Engine;
use icesonde_core::units::counted;
use icesonde_protocol::diagnosis::Block;
use icesonde_table::history::operation;
use icesonde_table::lineage::{describe_gap_before, relate_snapshots};

use crate::diagnosis::analysis::Analysis;
use crate::diagnosis::report::TopicReport;

/// Writes the SQL that streams from the pinned snapshot, or why Flink cannot start there.
pub(super) fn write(analysis: &Analysis, report: &mut TopicReport) {
    report.half_section("Streaming read", "from the selected snapshot");
    let Some(id) = analysis.request.scope.snapshot else {
        report.text("The table has no snapshots.");
        return;
    };

    let table = analysis.table;
    let lineage = relate_snapshots(table, Some(id), table.metadata.current_snapshot_id);
    if lineage.common != Some(id) {
        let oldest = lineage.ahead.last();
        let reason = match oldest.and_then(|oldest| describe_gap_before(table, oldest)) {
            Some(gap) => {
                format!("it cannot be traced as an ancestor of the current snapshot: {gap}")
            }
            None => "it is not on the main branch".to_owned(),
        };
        report.warn(format!(
            "Flink cannot start at this snapshot, because {reason}."
        ));
        return;
    }

    report.add(Block::Code {
        title: "Flink SQL".to_owned(),
        text: flink_sql(&analysis.request.identity, id),
    });
    report.text("The stream includes the selected snapshot's own commit.");

    let streamed = lineage.ahead.iter().copied().chain(analysis.snapshot());
    let skipped = streamed
        .filter(|commit| matches!(operation(commit), Operation::Overwrite | Operation::Delete))
        .count();
    if skipped > 0 {
        report.warn(format!(
            "Flink streams only appends, and skips overwrites and deletes. From this snapshot on, \
             it would skip {}.",
            counted(skipped as u64, "commit")
        ));
    }
}

/// Names a table for Flink, which quotes as Spark does, and has one level of namespace like Trino.
fn flink_table_name(identity: &TableIdentity) -> String {
    let (namespace, table) = identity
        .name
        .split_at(identity.name.len().saturating_sub(1));
    let levels = [
        identity.catalog.clone(),
        namespace.join("."),
        table.concat(),
    ];
    let quoted: Vec<_> = levels
        .iter()
        .filter(|level| !level.is_empty())
        .map(|level| Engine::Spark.quoted_name(level))
        .collect();
    quoted.join(".")
}

fn flink_sql(identity: &TableIdentity, start: SnapshotId) -> String {
    let table = flink_table_name(identity);
    let options = [
        ("streaming", "true"),
        ("monitor-interval", "60s"),
        ("starting-strategy", "INCREMENTAL_FROM_SNAPSHOT_ID"),
        ("start-snapshot-id", &start.to_string()),
    ];
    let options = options
        .map(|(name, value)| format!("\n  '{name}' = '{value}'"))
        .join(",");
    format!(
        "SET 'execution.runtime-mode' = 'streaming';\n\
         SET 'table.exec.iceberg.use-flip27-source' = 'true';\n\
         SELECT * FROM {table} /*+ OPTIONS({options}) */;"
    )
}
