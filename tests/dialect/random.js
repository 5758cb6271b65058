// Choices that a seed repeats.

/** The generator is Mulberry32. */
export function seeded(seed) {
  let state = seed >>> 0
  const fraction = () => {
    state = (state + 0x6d2b79f5) >>> 0
    let mixed = Math.imul(state ^ (state >>> 15), state | 1)
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61)
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32
  }
  const below = limit => Math.floor(fraction() * limit)
  return {
    below,
    chance: share => fraction() < share,
    pick: items => items[below(items.length)],
    /** From `least` to `most` results of `make`. */
    several: (least, most, make) => Array.from({ length: least + below(most - least + 1) }, (_, place) => make(place)),
  }
}
