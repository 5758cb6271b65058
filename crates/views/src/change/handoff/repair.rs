//! Writes what an engine can do in place of a repair.
//!
//! No engine drops one entry of a manifest, and a `DELETE` by a file's path opens the file. So they
//! can only delete whole partitions, which reads no file, or roll back.

use std::collections::BTreeSet;

use icesonde_core::amount::saturating_sum;
use icesonde_core::quoting::Engine;
use icesonde_maintenance::context::SnapshotContext;
use icesonde_maintenance::damage::history::WholeSnapshot;
use icesonde_protocol::diagnosis::{EngineStatement, Statements};
use icesonde_protocol::prediction::{Certainty, Prediction, TableMeasure};
use icesonde_spec::partition::Transform;
use icesonde_transaction::actions::repair::RepairPlan;

use crate::change::repair_offer::roll_back_statements;
use crate::statements::scope::PartitionScope;
use crate::statements::writer::{engine_statement, for_each_engine, no_statement, note_only};

const NO_REPAIR: &str = "No engine has a statement for this repair.";

/// Gives the statements that mend the same damage, or `None` if there is none to mend.
pub(super) fn repair(context: &SnapshotContext, plan: &RepairPlan) -> Option<Statements> {
    let emptied = plan.circumstances.emptied_partitions.as_ref();
    if let Some(deletion) = emptied.and_then(|partitions| delete_partitions(context, partitions)) {
        return Some(deletion);
    }

    let lead = if plan.obstacles.is_empty() {
        NO_REPAIR
    } else {
        ""
    };
    match plan.circumstances.whole {
        Some(WholeSnapshot::Found(id)) => Some(roll_back_statements(context, id, lead)),
        _ if plan.fixes.is_empty() && !plan.recounts_summary => None,
        _ => note_only(context, NO_REPAIR),
    }
}

/// Deletes just these partitions, or returns `None` unless Spark and Trino can both do that from
/// the metadata alone. That takes one spec, by identity or by time.
fn delete_partitions(context: &SnapshotContext, partitions: &BTreeSet<u32>) -> Option<Statements> {
    use Transform::{Day, Hour, Identity, Month, Year};

    let spec = context.default_spec()?;
    let mut transforms = spec.fields.iter().map(|field| &field.term.transform);
    let is_in_spec = |id| {
        context
            .spec_of(id)
            .is_some_and(|own| own.spec_id == spec.spec_id)
    };
    if !transforms.all(|transform| matches!(transform, Identity | Year | Month | Day | Hour))
        || !context.all_partitions().all(|(id, _)| is_in_spec(id))
    {
        return None;
    }

    let (dropped, kept): (Vec<_>, Vec<_>) = context
        .all_partitions()
        .partition(|(id, _)| partitions.contains(id));
    let dropped = dropped.into_iter().flat_map(|(_, files)| files);
    let missing_files: Vec<_> = dropped
        .map(|file| context.live.path(file.entry_id).to_owned())
        .collect();
    let kept: Vec<_> = kept.into_iter().flat_map(|(_, files)| files).collect();
    let exactly = |measure, value| Prediction {
        measure,
        value,
        certainty: Certainty::Exactly,
    };
    let mut predictions = vec![exactly(TableMeasure::DataFiles, kept.len() as u64)];
    if context.live.totals().files_without_record_count == 0 {
        predictions.push(exactly(
            TableMeasure::Records,
            saturating_sum(kept.iter().map(|file| file.rows)),
        ));
    }

    let statements = for_each_engine(context, |writer, engine| {
        let scope = PartitionScope::new(context, partitions, engine);
        let conditions = scope.conditions(writer.dialect);
        if engine == Engine::Athena || scope.covered != *partitions || conditions.is_empty() {
            return no_statement(&format!("No statement is given for {}.", engine.name()));
        }
        let table = writer.dialect.table_in_query(&context.identity);
        let deletions = conditions
            .iter()
            .map(|condition| format!("DELETE FROM {table} WHERE {condition}"));
        let statement = engine_statement(
            deletions,
            "Every data file in these partitions is missing, and this statement drops the \
             partitions without opening any file. It also deletes the rows of any file that has \
             been restored, and any rows written to these partitions after this preview. \"Run on \
             Trino\" checks for both first.",
        );
        EngineStatement {
            missing_files: missing_files.clone(),
            ..statement.predicting(predictions.iter().copied())
        }
    });
    let has_statement = |engine| !statements.for_engine(engine).sql.is_empty();
    (has_statement(Engine::Spark) && has_statement(Engine::Trino)).then_some(statements)
}
