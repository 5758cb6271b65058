//! Iceberg's types, as engines name them, and which of them can stand for which.

use icesonde_core::quoting::Engine;
use icesonde_spec::schema::{PrimitiveType, Type};

use crate::engine_dialect::EngineDialect;

/// The greatest precision of a decimal, in Iceberg and in the engines.
pub(super) const MAX_DIGITS: u8 = 38;

/// Gives a type's name in Spark or Trino, if the engine can make a column of exactly this type. It
/// is `None` for Athena.
pub fn type_name(dialect: EngineDialect, kind: &Type) -> Option<String> {
    use PrimitiveType::*;
    if dialect.0 == Engine::Athena {
        return None;
    }
    let is_spark = dialect.0 == Engine::Spark;
    // An empty name means that the engine has no such type.
    let either = |spark: &str, trino: &str| {
        Some(if is_spark { spark } else { trino }.to_owned()).filter(|name| !name.is_empty())
    };
    let (name, separator) = match kind {
        Type::Primitive(Boolean | Int | Double | Date | Decimal { .. }) => {
            return Some(kind.to_string());
        }
        Type::Primitive(Long) => return either("bigint", "bigint"),
        Type::Primitive(Float) => return either("float", "real"),
        Type::Primitive(String) => return either("string", "varchar"),
        Type::Primitive(Binary) => return either("binary", "varbinary"),
        Type::Primitive(Timestamp) => return either("timestamp_ntz", "timestamp(6)"),
        Type::Primitive(Timestamptz) => return either("timestamp", "timestamp(6) with time zone"),
        Type::Primitive(Time) => return either("", "time(6)"),
        Type::Primitive(Uuid) => return either("", "uuid"),
        Type::Primitive(_) => return None,
        Type::Struct(_) => (
            either("struct", "row")?,
            Some(if is_spark { ": " } else { " " }),
        ),
        Type::List(_) => ("array".to_owned(), None),
        Type::Map(_) => ("map".to_owned(), None),
    };
    let children = kind.children().iter().map(|child| {
        let label = separator
            .map(|separator| dialect.name(&child.name) + separator)
            .unwrap_or_default();
        Some(label + &type_name(dialect, &child.field_type)?)
    });
    let children = children.collect::<Option<Vec<_>>>()?.join(", ");
    Some(if is_spark {
        format!("{name}<{children}>")
    } else {
        format!("{name}({children})")
    })
}

/// How many digits a type that holds numbers exactly has on each side of the point.
#[derive(Clone, Copy)]
pub(super) struct DecimalDigits {
    /// The digits before the point.
    pub whole: u8,
    /// The digits after the point.
    pub scale: u8,
}

/// Gives the digits of an integer or a decimal type, and `None` for other types.
pub(super) fn digits(kind: &Type) -> Option<DecimalDigits> {
    let (whole, scale) = match kind {
        Type::Primitive(PrimitiveType::Int) => (10, 0),
        Type::Primitive(PrimitiveType::Long) => (19, 0),
        Type::Primitive(PrimitiveType::Decimal { precision, scale }) => {
            (precision.checked_sub(*scale)?, *scale)
        }
        _ => return None,
    };
    Some(DecimalDigits { whole, scale })
}

/// Makes the decimal type with these digits. It is `None` past 38 digits, where engines round.
pub(super) fn decimal(whole: u8, scale: u8) -> Option<Type> {
    let precision = whole
        .checked_add(scale)
        .filter(|precision| *precision <= MAX_DIGITS)?;
    Some(
        PrimitiveType::Decimal {
            precision: precision.max(1),
            scale,
        }
        .into(),
    )
}

/// Whether the type is int or long.
pub(super) fn is_integer(kind: &Type) -> bool {
    matches!(
        kind,
        Type::Primitive(PrimitiveType::Int | PrimitiveType::Long)
    )
}

/// Whether the type is float or double.
pub(super) fn is_floating(kind: &Type) -> bool {
    kind.value_kind().is_floating()
}

/// Whether the type is exactly this primitive type.
pub(super) fn is(kind: &Type, primitive: PrimitiveType) -> bool {
    *kind == Type::Primitive(primitive)
}

/// Whether two types are the same, but for field ids and whether members are required.
pub(super) fn is_same(a: &Type, b: &Type) -> bool {
    if let Type::Primitive(a) = a
        && let Type::Primitive(b) = b
    {
        return a == b;
    }
    let mut pairs = a.children().iter().zip(b.children());
    std::mem::discriminant(a) == std::mem::discriminant(b)
        && a.children().len() == b.children().len()
        && pairs.all(|(x, y)| {
            (x.name == y.name || !matches!(a, Type::Struct(_)))
                && is_same(&x.field_type, &y.field_type)
        })
}

/// Gives the type that holds the values of both exactly, if there is one.
pub(super) fn wider(a: &Type, b: &Type) -> Option<Type> {
    match (digits(a), digits(b)) {
        _ if is_same(a, b) => Some(a.clone()),
        _ if is_integer(a) && is_integer(b) => Some(PrimitiveType::Long.into()),
        (Some(a), Some(b)) => decimal(a.whole.max(b.whole), a.scale.max(b.scale)),
        _ => None,
    }
}
