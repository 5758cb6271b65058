//! Divides a rectangle into tiles whose areas are in proportion to some sizes.

/// A rectangle, in pixels from the top left.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Area {
    /// Its left edge.
    pub x: f64,
    /// Its top edge.
    pub y: f64,
    /// How wide it is.
    pub width: f64,
    /// How high it is.
    pub height: f64,
}

/// Gives a tile for each size, in the same order. The sizes must be above zero, and the tiles are
/// squarest if the largest comes first.
pub fn tiles(sizes: &[u64], area: Area) -> Vec<Area> {
    if sizes.len() <= 1 {
        return vec![area; sizes.len()];
    }
    let total: f64 = sizes.iter().map(|size| *size as f64).sum();
    let mut first_count = 1;
    let mut first_sum = sizes[0] as f64;
    while first_count + 1 < sizes.len() && 2.0 * first_sum + (sizes[first_count] as f64) < total {
        first_sum += sizes[first_count] as f64;
        first_count += 1;
    }

    let share = first_sum / total;
    let mut first = area;
    let mut second = area;
    if area.width >= area.height {
        first.width *= share;
        second.x += first.width;
        second.width -= first.width;
    } else {
        first.height *= share;
        second.y += first.height;
        second.height -= first.height;
    }
    let (first_sizes, second_sizes) = sizes.split_at(first_count);
    [tiles(first_sizes, first), tiles(second_sizes, second)].concat()
}
