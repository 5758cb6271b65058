//! SQL that was typed for the page, as SQL that means the same in Spark, Trino or Athena.
//!
//! Nothing is pasted. The text is parsed, its names are bound to columns, and its literals take
//! those columns' types. Only forms that are known to agree are written, and any other gives
//! [`Untranslatable`].

mod changed_table;
mod conditions;
mod error;
mod functions;
mod operand;
mod parse;
mod queries;
mod scope;
mod tables;
mod text_columns;
mod translated_query;
mod translator;
mod types;
mod values;

pub use self::changed_table::{ChangedTable, ConditionEvaluator};
pub use self::error::{Translation, Untranslatable, untranslatable};
pub use self::parse::{parse_expression, parse_query};
pub use self::tables::{NamedTable, NamedTables};
pub use self::translated_query::{TargetColumns, TranslatedQuery};
pub use self::translator::Translator;
pub use self::types::type_name;
