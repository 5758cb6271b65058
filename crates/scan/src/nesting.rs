//! The readers of Parquet, ORC and variants recurse, so a depth is checked before they see it.

use arrow::array::{Array, AsArray};
use icesonde_storage::{Cause, Problem, Result};

const MAX_LEVELS: usize = 100;

/// Both formats list a schema's types depth first. `children` is how many each has.
pub(crate) fn check(children: &[usize]) -> Result<()> {
    // For each level, how many types are still to come in it.
    let mut open = Vec::<usize>::new();
    for (place, count) in children.iter().enumerate() {
        while open.pop_if(|left| *left == 0).is_some() {}
        open.last_mut().into_iter().for_each(|left| *left -= 1);
        open.push(*count);
        if *count >= children.len() - place {
            return Err(Problem::new(Cause::Corrupt, "its schema claims more fields than it has"));
        } else if open.len() > MAX_LEVELS {
            return Err(Problem::new(
                Cause::TooLarge,
                format!("its schema is nested past the limit of {MAX_LEVELS} levels"),
            ));
        }
    }
    Ok(())
}

/// Of a variant column, shredded or not.
pub(crate) fn has_deep_variant(array: &dyn Array) -> bool {
    if let Some(list) = array.as_list_opt::<i32>() {
        return has_deep_variant(list.values());
    }
    let Some(parts) = array.as_struct_opt() else { return false };
    parts.fields().iter().zip(parts.columns()).any(|(field, part)| match field.name().as_str() {
        "value" if let Some(values) = part.as_binary_opt::<i32>() => values.iter().flatten().any(is_deep),
        "value" if let Some(values) = part.as_binary_view_opt() => values.iter().flatten().any(is_deep),
        _ => has_deep_variant(part),
    })
}

/// A value that has more parts than bytes must share them, and counts as deep too.
fn is_deep(value: &[u8]) -> bool {
    let (mut waiting, mut seen) = (vec![(value, 1)], 0);
    while let Some((part, level)) = waiting.pop() {
        waiting.extend(members(part).into_iter().flatten().map(|member| (member, level + 1)));
        seen += 1;
        if level > MAX_LEVELS || seen + waiting.len() > value.len() + 1 {
            return true;
        }
    }
    false
}

/// From each member's start, in an encoded object or array. `None` for any other value, and for a damaged one.
fn members(value: &[u8]) -> Option<impl Iterator<Item = &[u8]>> {
    let number = |bytes: &[u8]| bytes.iter().rev().fold(0, |number, byte| number << 8 | usize::from(*byte));
    let (header, rest) = value.split_first()?;
    let (id_size, is_large) = match header & 3 {
        2 => (usize::from(header >> 4 & 3) + 1, header & 0x40 > 0),
        3 => (0, header & 0x10 > 0),
        _ => return None,
    };
    let offset_size = usize::from(header >> 2 & 3) + 1;
    let (count, rest) = rest.split_at_checked(if is_large { 4 } else { 1 })?;
    let rest = rest.get(number(count).checked_mul(id_size)?..)?;
    let (offsets, rest) = rest.split_at_checked(number(count).checked_mul(offset_size)?)?;
    let values = rest.get(offset_size..)?;
    Some(offsets.chunks(offset_size).filter_map(move |offset| values.get(number(offset)..)))
}

#[cfg(test)]
mod tests {
    use super::is_deep;

    #[test]
    fn a_variant_may_have_a_hundred_levels_and_may_not_share_its_parts() {
        let nested = |levels, wrapper: &[u8]| [wrapper.repeat(levels), vec![0]].concat();
        for wrapper in [&[3, 1, 0, 0][..], &[2, 1, 0, 0, 0]] {
            assert_eq!([99, 100].map(|levels| is_deep(&nested(levels, wrapper))), [false, true]);
        }
        assert!(is_deep(&nested(60, &[3, 2, 0, 0, 0])));
    }
}
