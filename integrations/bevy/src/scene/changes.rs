//! Finding what changed among very many entities.

use bevy::{
    ecs::{change_detection::Tick, query::ArchetypeFilter, system::SystemParam},
    prelude::*,
};

/// Ticks that are tested together, with vector instructions.
const BLOCK: usize = 32;

/// As the filter `Changed<T>`, which takes several times as long when little has.
#[derive(SystemParam)]
pub(super) struct Changes<'w, 's, T: Component, F: ArchetypeFilter + 'static = With<Mesh3d>> {
    present: Query<'w, 's, (Entity, Ref<'static, T>), F>,
    removed: RemovedComponents<'w, 's, T>,
}

impl<T: Component, F: ArchetypeFilter> Changes<'_, '_, T, F> {
    /// Visits each that was added or changed since the system last ran.
    pub fn each(&self, mut visit: impl FnMut(Entity, &T)) {
        let Ok(tables) = self.present.contiguous_iter() else {
            let changed = self.present.iter().filter(|(_, value)| value.is_changed());
            return changed.for_each(|(entity, value)| visit(entity, &value));
        };
        for (entities, values) in tables {
            let (ticks, now) = (values.changed_ticks_slice(), values.this_run_tick().get());
            let last = values.last_run_tick().get();
            let since = now.wrapping_sub(last);
            let is_new = |tick: &Tick| now.wrapping_sub(tick.get()) < since;
            for (block, ticks) in ticks.chunks(BLOCK).enumerate() {
                // The sign is set for every newer tick, and for the few that are half a lap old.
                let ages = ticks.iter().fold(0, |ages, tick| ages | last.wrapping_sub(tick.get()));
                if ages.cast_signed() < 0 {
                    let changed = (block * BLOCK..).zip(ticks).filter(|(_, tick)| is_new(tick));
                    changed.for_each(|(at, _)| visit(entities[at], &values[at]));
                }
            }
        }
    }

    /// Lists the entities that gained, changed or lost it.
    pub fn list(&mut self, entities: &mut Vec<Entity>) {
        self.each(|entity, _| entities.push(entity));
        entities.extend(self.removed.read());
    }
}
