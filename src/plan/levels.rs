//! Which level of detail a distance calls for.

/// A draw turns coarser only this many times as far away as it turns finer.
const HYSTERESIS: f32 = 1.1;

/// Returns the level, and how far the distance can change before that does. Level 0 is the finest,
/// and `starts` are the rising distances at which the others begin.
pub(crate) fn choose_level(distance: f32, current: usize, starts: &[f32]) -> (usize, f32) {
    let finest = starts.partition_point(|&start| start * HYSTERESIS <= distance);
    let coarsest = starts.partition_point(|&start| start <= distance);
    let level = current.clamp(finest, coarsest);
    let to_finer = starts[..level].last().map_or(f32::MAX, |start| distance - start);
    let to_coarser = starts.get(level).map_or(f32::MAX, |start| start * HYSTERESIS - distance);
    (level, to_finer.min(to_coarser))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_level_holds_until_the_distance_is_well_past_it() {
        let follow = |level: &mut usize, distance| {
            *level = choose_level(distance, *level, &[10.0, 100.0]).0;
            Some(*level)
        };
        let path = [-1.0, 10.5, 11.5, 10.5, 9.5, 500.0, 105.0, 0.0, 105.0];
        assert_eq!(Vec::from_iter(path.into_iter().scan(0, follow)), [0, 0, 1, 1, 0, 2, 2, 0, 1]);
    }

    #[test]
    fn the_slack_reaches_to_the_nearer_change() {
        let slack = |distance| choose_level(distance, 1, &[10.0, 100.0]).1.round();
        assert_eq!([5.0, 20.0, 90.0, 300.0].map(slack), [6.0, 10.0, 20.0, 200.0]);
    }
}
