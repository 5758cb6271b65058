//! SQL that was typed for the page, as SQL that means the same in Spark, Trino or Athena.
//!
//! Nothing is pasted. The text is parsed, its names are bound to columns, and its literals take those columns' types.
//! Only forms that are known to agree are written, and any other gives [`Untranslatable`].

pub mod conditions;
pub mod functions;
pub mod operand;
pub mod queries;
pub mod scope;
pub mod tables;
pub mod text_columns;
pub mod types;
pub mod values;

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::fmt::Display;

use chrono::NaiveDateTime;
use icesonde_core::Problem;
use icesonde_core::quoting::Engine;
use icesonde_core::units::shorten;
use icesonde_spec::partition::PartitionSpec;
use icesonde_spec::schema::{NestedField, Schema};
use sqlparser::ast::{Expr, Query};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token;

pub use self::queries::{TargetColumns, TranslatedQuery};
use self::scope::{FromItem, TranslationScope};
pub use self::tables::{NamedTable, NamedTables};
pub use self::types::type_name;
use crate::engine_dialect::EngineDialect;
use crate::syntax;
use crate::syntax::{Quotes, keyword};

/// A chain of operators is a tree as deep as it is long, which this keeps within the stack.
const MAX_OPERATORS: usize = 500;
/// A condition that is used as a value is written twice, so nesting can double the work at each level.
const MAX_STEPS: u32 = 500_000;

/// Why an engine gets no statement. It completes "No statement is given, as …".
#[derive(Clone)]
pub struct Untranslatable(pub String);

/// What the page would refuse gets no statement.
impl From<Problem> for Untranslatable {
    fn from(problem: Problem) -> Self {
        Self(problem.detail)
    }
}

pub type Translation<T> = Result<T, Untranslatable>;

pub fn because<T>(reason: impl Into<String>) -> Translation<T> {
    Err(Untranslatable(reason.into()))
}

/// What a statement needs its session to be set to.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum SparkSetting {
    /// Without it, a number that overflows wraps around and a bad cast is null.
    Ansi,
    Utc,
}

/// Writes the statements of one change for one engine.
pub struct Translator<'a> {
    pub dialect: EngineDialect,
    tables: &'a NamedTables,
    /// The time of the preview, in UTC.
    now: NaiveDateTime,
    /// Whether the page reads each literal as a value of its column's type. Its SQL engine has rules of its own.
    binds_literals: Cell<bool>,
    spark_settings: RefCell<BTreeSet<SparkSetting>>,
    aliases: Cell<u32>,
    steps: Cell<u32>,
    /// How often an exposed column has been written.
    exposed_columns: Cell<u32>,
}

/// The table of a DELETE or an UPDATE.
pub struct ChangedTable<'a> {
    /// What the typed SQL calls it.
    pub alias: &'a str,
    /// The last level of its name in the engine.
    pub name: &'a str,
    pub schema: &'a Schema,
    pub specs: &'a [PartitionSpec],
}

impl ChangedTable<'_> {
    fn scope(&self, dialect: EngineDialect) -> TranslationScope<'static> {
        // Spark also goes by the files' metrics.
        let sources = self
            .specs
            .iter()
            .flat_map(|spec| &spec.fields)
            .flat_map(|field| field.term.source_ids.clone());
        let exposed_ids = match dialect.0 {
            Engine::Spark => self
                .schema
                .flatten()
                .iter()
                .map(|one| one.field.id)
                .collect(),
            _ => sources.collect(),
        };
        let mut table = FromItem::new(
            self.alias,
            dialect.name(self.name),
            self.schema.fields.clone(),
        );
        table.exposed_ids = exposed_ids;
        TranslationScope::of_changed(table)
    }
}

pub fn parse_expression(text: &str) -> Translation<Expr> {
    parse(text, |parser| parser.parse_expr())
}

pub fn parse_query(text: &str) -> Translation<Box<Query>> {
    parse(text, |parser| parser.parse_query())
}

fn parse<T>(text: &str, read: impl Fn(&mut Parser) -> Result<T, ParserError>) -> Translation<T> {
    let unread = || Untranslatable("the SQL has a clause that only the page knows".to_owned());
    let tokens = syntax::tokenize(text, Quotes::Resolved).map_err(|_| unread())?;
    let is_exempt = |token: &Token| {
        matches!(token, Token::LParen | Token::RParen) || keyword(token) == Keyword::NULL
    };
    if syntax::count_operators(&tokens, is_exempt) > MAX_OPERATORS {
        return because(format!(
            "the SQL has more than {MAX_OPERATORS} operators and keywords"
        ));
    }
    let mut parser = syntax::parser(tokens);
    let parsed = read(&mut parser).map_err(|_| unread())?;
    parser
        .expect_token(&Token::EOF)
        .map(|_| parsed)
        .map_err(|_| unread())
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

    /// `is_plain` says that the page tests the condition without its SQL engine.
    pub fn row_filter(
        &self,
        table: &ChangedTable,
        condition: &Expr,
        is_plain: bool,
    ) -> Translation<String> {
        self.binds_literals.set(is_plain);
        let filter = self.filter(&table.scope(self.dialect), condition);
        self.binds_literals.set(false);
        filter
    }

    /// As in `name = value`.
    pub fn assignment(
        &self,
        table: &ChangedTable,
        field: &NestedField,
        value: &Expr,
    ) -> Translation<String> {
        let value = self.operand(&table.scope(self.dialect), value)?;
        Ok(format!(
            "{} = {}",
            self.dialect.name(&field.name),
            self.assigned(value, field)?
        ))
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

    fn either<'s>(&self, spark: &'s str, trino: &'s str) -> &'s str {
        if self.is_spark() { spark } else { trino }
    }

    fn require(&self, setting: SparkSetting) {
        self.spark_settings
            .borrow_mut()
            .extend(self.is_spark().then_some(setting));
    }

    fn step(&self) -> Translation<()> {
        self.steps.set(self.steps.get() + 1);
        if self.steps.get() > MAX_STEPS {
            because("the SQL is nested too deeply")
        } else {
            Ok(())
        }
    }

    fn unknown_form<T>(&self, sql: impl Display) -> Translation<T> {
        because(format!(
            "`{}` is not known to mean the same there",
            shorten(&sql.to_string(), 80)
        ))
    }
}
