//! Which view updates the cache of indirect light, so that it is done once a frame.

use crate::{lighting::cache::Cache, scene::SceneFrame};

/// Frames, and updates, after which a view's cells are about to be freed.
const LONG_ABSENCE: u64 = 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum CacheWork {
    None,
    Update,
    /// The view's cells have yet to be asked for, let alone lit.
    WarmUp,
}

/// A scene and its cache, as a view finds or leaves them.
#[derive(Clone, Copy, Debug)]
pub(super) struct CacheVisit {
    scene: u64,
    frame: u64,
    updates: u64,
}

impl CacheVisit {
    pub fn new(scene: SceneFrame, cache: &Cache) -> Self {
        Self { scene: scene.id, frame: scene.number, updates: cache.updates() }
    }

    /// A view updates the cache if no other has since its `last` visit.
    pub fn work(self, last: Option<Self>) -> CacheWork {
        let last = last.filter(|last| last.scene == self.scene);
        match last.map(|last| (self.updates - last.updates, self.frame - last.frame)) {
            Some((0, _)) => CacheWork::Update,
            Some((updates, frames)) if updates.min(frames) < LONG_ABSENCE => CacheWork::None,
            _ => CacheWork::WarmUp,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_view_that_is_new_or_was_long_away_warms_up() {
        let last = CacheVisit { scene: 1, frame: 10, updates: 10 };
        let work = |scene, frame, updates| CacheVisit { scene, frame, updates }.work(Some(last));
        assert_eq!([last.work(None), work(2, 0, 0), work(1, 40, 40)], [CacheWork::WarmUp; 3]);
        assert_eq!([work(1, 11, 10), work(1, 99, 10)], [CacheWork::Update; 2]);
        assert_eq!([work(1, 11, 11), work(1, 11, 40)], [CacheWork::None; 2]);
    }
}
