//! Statements that change refs, the schema, the partitioning, properties and names.

use icesonde_core::Result;
use icesonde_core::catalog::TableIdentity;
use icesonde_core::quoting::Engine;
use icesonde_dialect::engine_dialect::EngineDialect;
use icesonde_dialect::translation::{NamedTables, because, type_name};
use icesonde_protocol::diagnosis::Statements;
use icesonde_spec::metadata::TableMetadata;
use icesonde_transaction::actions::refs::{
    CreateRefPlan, DropRefPlan, MoveBranchPlan, RefAge, ref_kind,
};
use icesonde_transaction::actions::tables::Rename;
use icesonde_transaction::actions::update_properties::PropertyChange;
use icesonde_transaction::actions::update_schema::{ColumnChange, SchemaPlan};
use icesonde_transaction::actions::update_spec::{SpecPlan, live_terms};
use icesonde_transaction::base::BaseVersion;

use super::context::{HandoffContext, path};

pub(super) fn create_ref(handoff: HandoffContext, plan: &CreateRefPlan) -> Statements {
    let retain = match *plan.max_age {
        RefAge::Millis(age_ms) => {
            format!(" RETAIN {} MINUTES", age_ms.unsigned_abs().div_ceil(60_000))
        }
        // Java turns so many days into the largest long.
        RefAge::ForEver => format!(" RETAIN {} DAYS", i64::MAX / 86_400_000 + 1),
        RefAge::NotGiven => String::new(),
    };
    let kind = ref_kind(plan.ref_type).to_uppercase();
    handoff.alter_in_spark(|spark| {
        format!(
            "CREATE {kind} {} AS OF VERSION {}{retain}",
            spark.name(&plan.name),
            plan.snapshot_id
        )
    })
}

pub(super) fn drop_ref(handoff: HandoffContext, plan: &DropRefPlan) -> Statements {
    handoff.alter_in_spark(|spark| {
        format!(
            "DROP {} {}",
            ref_kind(plan.ref_type).to_uppercase(),
            spark.name(&plan.name)
        )
    })
}

pub(super) fn replace_branch(handoff: HandoffContext, plan: &MoveBranchPlan) -> Statements {
    handoff.alter_in_spark(|spark| {
        format!(
            "REPLACE BRANCH {} AS OF VERSION {}",
            spark.name(&plan.branch),
            plan.to
        )
    })
}

pub(super) fn fast_forward(
    handoff: HandoffContext,
    plan: &MoveBranchPlan,
    metadata: &TableMetadata,
) -> Statements {
    handoff.statements(|dialect, table| {
        if dialect.0 != Engine::Spark || !metadata.refs.contains_key(&plan.at) {
            return None;
        }
        let [table, branch, to] = [table, &plan.branch, &plan.at].map(|text| dialect.string(text));
        let catalog = dialect.name(&handoff.subject.catalog);
        Some(vec![format!(
            "CALL {catalog}.system.fast_forward(table => {table}, branch => {branch}, to => {to})"
        )])
    })
}

pub(super) fn update_schema(handoff: HandoffContext, plan: &SchemaPlan) -> Statements {
    handoff.alter(|dialect| {
        let column = path(dialect, &plan.path);
        Some(match (&plan.change, dialect.0) {
            (ColumnChange::Add(field), _) => {
                let comment = field
                    .doc
                    .as_ref()
                    .map(|doc| format!(" COMMENT {}", dialect.string(doc)))
                    .unwrap_or_default();
                format!(
                    "ADD COLUMN {column} {}{comment}",
                    type_name(dialect, &field.field_type)?
                )
            }
            (ColumnChange::Rename { new_name, .. }, Engine::Spark | Engine::Trino) => {
                format!("RENAME COLUMN {column} TO {}", dialect.name(new_name))
            }
            (ColumnChange::Widen { to, .. }, Engine::Spark) => {
                format!("ALTER COLUMN {column} TYPE {}", type_name(dialect, to)?)
            }
            (ColumnChange::Widen { to, .. }, _) => {
                format!(
                    "ALTER COLUMN {column} SET DATA TYPE {}",
                    type_name(dialect, to)?
                )
            }
            (ColumnChange::MakeOptional, Engine::Spark) => {
                format!("ALTER COLUMN {column} DROP NOT NULL")
            }
            (ColumnChange::Move { after: None, .. }, Engine::Spark) => {
                format!("ALTER COLUMN {column} FIRST")
            }
            (
                ColumnChange::Move {
                    after: Some(after), ..
                },
                Engine::Spark,
            ) => {
                format!("ALTER COLUMN {column} AFTER {}", dialect.name(after))
            }
            (ColumnChange::Drop(_), Engine::Spark | Engine::Trino) => {
                format!("DROP COLUMN {column}")
            }
            _ => return None,
        })
    })
}

pub(super) fn update_spec(
    handoff: HandoffContext,
    plan: &SpecPlan,
    base: &BaseVersion,
) -> Result<Statements> {
    let metadata = base.metadata();
    let old = live_terms(base.spec()?);
    let new = live_terms(&plan.spec);
    Ok(handoff.statements(|dialect, table| match dialect.0 {
        Engine::Spark => {
            let dropped = old
                .iter()
                .filter(|term| !new.contains(term))
                .map(|term| ("DROP", term));
            let added = new
                .iter()
                .filter(|term| !old.contains(term))
                .map(|term| ("ADD", term));
            dropped
                .chain(added)
                .map(|(verb, term)| {
                    Some(format!(
                        "ALTER TABLE {table} {verb} PARTITION FIELD {}",
                        dialect.term(metadata, term)?
                    ))
                })
                .collect()
        }
        Engine::Trino => {
            let terms = new
                .iter()
                .map(|term| Some(dialect.string(&dialect.term(metadata, term)?)))
                .collect::<Option<Vec<_>>>()?;
            Some(vec![format!(
                "ALTER TABLE {table} SET PROPERTIES partitioning = ARRAY[{}]",
                terms.join(", ")
            )])
        }
        Engine::Athena => None,
    }))
}

pub(super) fn update_properties(handoff: HandoffContext, changes: &[PropertyChange]) -> Statements {
    handoff.statements(|dialect, table| {
        let mut set = Vec::new();
        let mut unset = Vec::new();
        for change in changes {
            let name = dialect.string(&change.name);
            match &change.after {
                Some(value) => set.push(format!("{name} = {}", dialect.string(value))),
                None => unset.push(name),
            }
        }
        let lists = [("SET", set), ("UNSET", unset)]
            .into_iter()
            .filter(|(_, list)| !list.is_empty());
        let sql = lists.map(|(verb, list)| {
            format!(
                "ALTER TABLE {table} {verb} TBLPROPERTIES ({})",
                list.join(", ")
            )
        });
        (dialect.0 == Engine::Spark).then(|| sql.collect())
    })
}

pub(super) fn rename_table(handoff: HandoffContext, plan: &Rename) -> Statements {
    let renamed = TableIdentity {
        name: plan.to.clone(),
        ..handoff.subject.clone()
    };
    handoff.alter(|dialect| {
        // Spark would take a catalog's name there for a namespace.
        let name = if dialect.0 == Engine::Spark {
            path(dialect, &renamed.name)
        } else {
            dialect.table(&renamed)
        };
        Some(format!("RENAME TO {name}"))
    })
}

pub(super) fn drop_table(handoff: HandoffContext) -> Statements {
    handoff.translated(&NamedTables::default(), "", |translator, _| {
        match (translator.dialect, handoff.subject.name.split_last()) {
            (dialect @ EngineDialect(Engine::Trino), Some((table, namespace))) => {
                let [schema, table] =
                    [&namespace.join("."), table].map(|name| dialect.string(name));
                Ok(vec![format!(
                    "CALL {}.system.unregister_table({schema}, {table})",
                    dialect.name(&handoff.subject.catalog)
                )])
            }
            _ => because("in some catalogs its DROP TABLE deletes the table's files too"),
        }
    })
}
