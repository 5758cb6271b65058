//! Widens an inferred type to hold what later chunks have, and makes it a column's final type.

use icesonde_core::Result;
use icesonde_spec::schema::{NestedField, PrimitiveType, Type};

use crate::target_types::type_by_name;

const LONG_DIGITS: u8 = 19;
const MAX_DECIMAL_DIGITS: u8 = 38;
/// A double gives back any number of this many digits.
const DOUBLE_DIGITS: u8 = 15;

/// The digits that an exact number may have on each side of its point.
struct DecimalDigits {
    whole: u8,
    scale: u8,
}

impl DecimalDigits {
    fn from_type(primitive: &PrimitiveType) -> Option<Self> {
        match primitive {
            PrimitiveType::Long => Some(Self {
                whole: LONG_DIGITS,
                scale: 0,
            }),
            PrimitiveType::Decimal { precision, scale } => Some(Self {
                whole: precision.saturating_sub(*scale),
                scale: *scale,
            }),
            _ => None,
        }
    }
}

/// Returns the type for a column that has values of both types, or `None` if only text holds both.
/// Numbers that need more than 38 digits together become doubles.
pub(super) fn common_type(first: &PrimitiveType, second: &PrimitiveType) -> Option<PrimitiveType> {
    if first == second || absorbs(first, second) {
        return Some(first.clone());
    }
    if absorbs(second, first) {
        return Some(second.clone());
    }

    let first = DecimalDigits::from_type(first)?;
    let second = DecimalDigits::from_type(second)?;
    let scale = first.scale.max(second.scale);
    let precision = first.whole.max(second.whole) + scale;
    if precision > MAX_DECIMAL_DIGITS {
        return Some(PrimitiveType::Double);
    }
    Some(PrimitiveType::Decimal { precision, scale })
}

/// Returns whether a column of type `wide` keeps that type when it gets values of type `narrow`.
fn absorbs(wide: &PrimitiveType, narrow: &PrimitiveType) -> bool {
    use PrimitiveType as P;
    matches!(
        (wide, narrow),
        (P::Double, P::Long | P::Decimal { .. })
            | (P::Timestamp | P::TimestampNs, P::Date)
            | (P::TimestampNs, P::Timestamp)
            | (P::TimestamptzNs, P::Timestamptz)
    )
}

/// Widens a type that was inferred from JSON. It never fails, as values of several kinds are text.
pub(crate) fn widen_inferred(known: &mut NestedField, other: Type) -> Result<()> {
    known.field_type = match (&known.field_type, other) {
        (_, Type::Primitive(PrimitiveType::Unknown)) => return Ok(()),
        (Type::Primitive(PrimitiveType::Unknown), other) => other,
        (Type::Primitive(primitive), Type::Primitive(other)) => common_type(primitive, &other)
            .unwrap_or(PrimitiveType::String)
            .into(),
        _ => PrimitiveType::String.into(),
    };
    Ok(())
}

/// Replaces an inferred type with the `wanted` one, but keeps only the members that were found.
/// Where no type is wanted, what showed no type is text, and JSON's short fractions are doubles.
pub(crate) fn finalize_type(inferred: &mut Type, wanted: Option<&Type>) {
    match (&mut *inferred, wanted) {
        (Type::Struct(members), None) if members.is_empty() => {
            *inferred = PrimitiveType::String.into()
        }
        (Type::Struct(members), None | Some(Type::Struct(_))) => {
            let wanted_members = wanted.map_or(&[][..], Type::children);
            for member in members {
                finalize_type(
                    &mut member.field_type,
                    type_by_name(wanted_members, &member.name),
                );
            }
        }
        (Type::List(element), None) => finalize_type(&mut element.field_type, None),
        (Type::List(element), Some(Type::List(wanted_element))) => {
            finalize_type(&mut element.field_type, Some(&wanted_element.field_type));
        }
        (_, Some(wanted)) => *inferred = wanted.clone(),
        (Type::Primitive(PrimitiveType::Unknown), None) => *inferred = PrimitiveType::String.into(),
        (Type::Primitive(PrimitiveType::Decimal { precision, .. }), None)
            if *precision <= DOUBLE_DIGITS =>
        {
            *inferred = PrimitiveType::Double.into();
        }
        _ => {}
    }
}
