//! The state that the translation of one change keeps. The other files add methods to it.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::fmt::Display;

use chrono::NaiveDateTime;
use icesonde_core::quoting::Engine;
use icesonde_core::units::shorten;

use super::error::{Translation, untranslatable};
use super::tables::NamedTables;
use crate::engine_dialect::EngineDialect;

/// A condition that is used as a value is written twice, so nesting can double the work at each
/// level.
const MAX_STEPS: u32 = 500_000;

/// What a statement needs Spark's session to be set to.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum SparkSetting {
    /// ANSI mode. Without it, a number that overflows wraps around and a bad cast is null.
    Ansi,
    /// The time zone UTC, in which the page takes the parts of a time.
    Utc,
}

/// Writes the statements of one change for one engine.
pub struct Translator<'a> {
    /// How the engine spells names and literals.
    pub dialect: EngineDialect,
    /// The tables that the SQL may name.
    pub(super) tables: &'a NamedTables,
    /// The time of the preview, in UTC.
    pub(super) now: NaiveDateTime,
    /// Whether the page reads each literal as a value of its column's type. Its SQL engine has
    /// rules of its own.
    pub(super) binds_literals: Cell<bool>,
    /// The settings that the SQL so far relies on.
    spark_settings: RefCell<BTreeSet<SparkSetting>>,
    /// How many aliases have been made up for the items of a FROM.
    pub(super) aliases: Cell<u32>,
    /// The work done so far, which [`MAX_STEPS`] limits.
    steps: Cell<u32>,
    /// How often an exposed column has been written.
    pub(super) exposed_columns: Cell<u32>,
}

impl<'a> Translator<'a> {
    /// Makes a translator in which `now()` stands for `now_ms`, in milliseconds since 1970.
    pub fn new(dialect: EngineDialect, tables: &'a NamedTables, now_ms: i64) -> Self {
        let now = chrono::DateTime::from_timestamp_millis(now_ms)
            .unwrap_or_default()
            .naive_utc();
        Self {
            dialect,
            tables,
            now,
            binds_literals: Cell::new(false),
            spark_settings: RefCell::default(),
            aliases: Cell::new(0),
            steps: Cell::new(0),
            exposed_columns: Cell::new(0),
        }
    }

    /// Gives the statements that set up the engine's session for what has been translated.
    pub fn session_settings(&self) -> Vec<String> {
        let set = |setting: &SparkSetting| match setting {
            SparkSetting::Ansi => "SET spark.sql.ansi.enabled = true".to_owned(),
            SparkSetting::Utc => "SET TIME ZONE 'UTC'".to_owned(),
        };
        self.spark_settings.borrow().iter().map(set).collect()
    }

    /// Whether the engine is Spark, and not Trino or Athena.
    pub fn is_spark(&self) -> bool {
        self.dialect.engine == Engine::Spark
    }

    /// Chooses the spelling for the engine. Athena takes Trino's.
    pub(super) fn spark_or_trino<'s>(&self, spark: &'s str, trino: &'s str) -> &'s str {
        if self.is_spark() { spark } else { trino }
    }

    /// Records that the SQL relies on a setting, if the engine is Spark.
    pub(super) fn require(&self, setting: SparkSetting) {
        if self.is_spark() {
            self.spark_settings.borrow_mut().insert(setting);
        }
    }

    /// Counts one step of work, and fails once there have been too many.
    pub(super) fn count_step(&self) -> Translation<()> {
        self.steps.set(self.steps.get() + 1);
        if self.steps.get() > MAX_STEPS {
            untranslatable("the SQL is nested too deeply")
        } else {
            Ok(())
        }
    }

    /// Refuses a piece of SQL whose meaning in the engine is not known.
    pub(super) fn unknown_form<T>(&self, sql: impl Display) -> Translation<T> {
        untranslatable(format!(
            "`{}` is not known to mean the same there",
            shorten(&sql.to_string(), 80)
        ))
    }
}
