//! The state that the translation of one change keeps. The other files add methods to it.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::fmt::Display;

use chrono::NaiveDateTime;
use icesonde_core::quoting::Engine;
use icesonde_core::units::shorten;

use super::error::{Translation, because};
use super::tables::NamedTables;
use crate::engine_dialect::EngineDialect;

/// A condition that is used as a value is written twice, so nesting can double the work at each level.
const MAX_STEPS: u32 = 500_000;

/// What a statement needs its session to be set to.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum SparkSetting {
    /// Without it, a number that overflows wraps around and a bad cast is null.
    Ansi,
    Utc,
}

/// Writes the statements of one change for one engine.
pub struct Translator<'a> {
    pub dialect: EngineDialect,
    pub(super) tables: &'a NamedTables,
    /// The time of the preview, in UTC.
    pub(super) now: NaiveDateTime,
    /// Whether the page reads each literal as a value of its column's type. Its SQL engine has rules of its own.
    pub(super) binds_literals: Cell<bool>,
    spark_settings: RefCell<BTreeSet<SparkSetting>>,
    pub(super) aliases: Cell<u32>,
    steps: Cell<u32>,
    /// How often an exposed column has been written.
    pub(super) exposed_columns: Cell<u32>,
}

impl<'a> Translator<'a> {
    pub fn new(dialect: EngineDialect, tables: &'a NamedTables, now_ms: i64) -> Self {
        let now = chrono::DateTime::from_timestamp_millis(now_ms)
            .unwrap_or_default()
            .naive_utc();
        let (binds_literals, spark_settings, aliases, steps, exposed_columns) = Default::default();
        Self {
            dialect,
            tables,
            now,
            binds_literals,
            spark_settings,
            aliases,
            steps,
            exposed_columns,
        }
    }

    /// The statements that set up the engine's session for what has been translated.
    pub fn session_settings(&self) -> Vec<String> {
        let set = |setting: &SparkSetting| match setting {
            SparkSetting::Ansi => "SET spark.sql.ansi.enabled = true".to_owned(),
            SparkSetting::Utc => "SET TIME ZONE 'UTC'".to_owned(),
        };
        self.spark_settings.borrow().iter().map(set).collect()
    }

    pub fn is_spark(&self) -> bool {
        self.dialect.0 == Engine::Spark
    }

    pub(super) fn either<'s>(&self, spark: &'s str, trino: &'s str) -> &'s str {
        if self.is_spark() { spark } else { trino }
    }

    pub(super) fn require(&self, setting: SparkSetting) {
        self.spark_settings
            .borrow_mut()
            .extend(self.is_spark().then_some(setting));
    }

    pub(super) fn step(&self) -> Translation<()> {
        self.steps.set(self.steps.get() + 1);
        if self.steps.get() > MAX_STEPS {
            because("the SQL is nested too deeply")
        } else {
            Ok(())
        }
    }

    pub(super) fn unknown_form<T>(&self, sql: impl Display) -> Translation<T> {
        because(format!(
            "`{}` is not known to mean the same there",
            shorten(&sql.to_string(), 80)
        ))
    }
}
