//! Which geometry each row shows, and which TLAS index it has.
//!
//! A row shows what it draws once that has a BLAS, and until then what it showed before: never
//! both, and never neither.

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Visibility,
    arrivals::Arrivals,
    changes::{ChangeSet, Moves},
    drift::{Anchor, Drift},
    frame::{FramePlan, Instance, InstanceChange, InstanceWrite},
    index::{Bits, GeometryIndex, Index, IndexSet, IndexVec, Row, TlasIndex},
    inputs::{Contents, Draw, DrawList},
    ranking::{Priority, distance},
    residency::Residency,
};

#[derive(Clone, Copy, Debug, Default)]
struct InstanceState {
    /// What it has in the live TLAS.
    instance: Option<Instance>,
    anchor: Anchor,
    /// As of the last topology refresh.
    draw: Option<Draw>,
    /// The geometry that it traces, or would if it were not hidden.
    shown: Option<GeometryIndex>,
}

#[derive(Debug, Default)]
pub(super) struct Placement {
    states: IndexVec<Row, InstanceState>,
    /// The row at each TLAS index.
    rows: Vec<Row>,
    /// The same rows.
    is_traced: Bits<Row>,
    /// Rows whose instance must be worked out again.
    dirty: IndexSet<Row>,
    /// Rows that show another geometry than they draw, by what they show.
    standing_in: FxHashMap<GeometryIndex, FxHashSet<Row>>,
    waiting: Arrivals,
}

impl Placement {
    pub fn count(&self) -> u32 {
        self.rows.len() as u32
    }

    pub fn instance(&self, row: Row) -> Option<Instance> {
        self.states.get(row)?.instance
    }

    /// What a row draws, as of the last topology refresh.
    #[inline]
    pub fn claimed(&self, row: Row) -> Option<GeometryIndex> {
        Some(self.states.get(row)?.draw?.geometry)
    }

    /// Whether any row waits for the budget, or for the TLAS to grow.
    pub fn is_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// Notes what a row draws now, and returns the geometry that it drew before.
    #[inline]
    pub fn claim(&mut self, row: Row, draw: Option<Draw>) -> Option<GeometryIndex> {
        self.dirty.insert(row);
        std::mem::replace(&mut self.states.entry(row).draw, draw).map(|old| old.geometry)
    }

    /// Marks every row that shows `geometry`, or may come to.
    pub fn invalidate(&mut self, geometry: GeometryIndex, list: &impl DrawList) {
        self.dirty.extend(list.users(geometry).1);
        self.dirty.extend(self.standing_in.remove(&geometry).into_iter().flatten());
    }

    /// For each row that shows other geometry than it draws: the one, and the other.
    pub fn stand_ins(&self) -> impl Iterator<Item = (GeometryIndex, GeometryIndex)> {
        let states = self
            .standing_in
            .values()
            .flatten()
            .chain(self.dirty.members())
            .map(|&row| &self.states[row]);
        states
            .filter_map(|state| Some((state.shown?, state.draw?.geometry)))
            .filter(|(shown, wanted)| shown != wanted)
    }

    pub fn invalidate_stand_ins(&mut self) {
        self.dirty.extend(std::mem::take(&mut self.standing_in).into_values().flatten());
    }

    /// The moves of traced rows. The others, and what is flattened, may come or go.
    pub fn plan_moves<'a>(&mut self, changes: &'a ChangeSet) -> Cow<'a, [Row]> {
        self.dirty.extend(changes.flattened.members().iter().copied());
        let (rows, is_traced) = (changes.moves.rows(), |row: &Row| self.is_traced.contains(*row));
        if rows.iter().all(is_traced) {
            return Cow::Borrowed(rows);
        }
        self.dirty.extend(rows.iter().copied().filter(|row| !is_traced(row)));
        rows.iter().copied().filter(is_traced).collect()
    }

    /// Tells `drift` of the moves of traced rows.
    pub fn judge_moves(
        &mut self,
        moves: &Moves,
        list: &impl DrawList,
        residency: &Residency,
        drift: &mut Drift,
    ) {
        const BATCH: usize = 64;
        for (rows, baked) in moves.rows().chunks(BATCH).zip(moves.baked().chunks(BATCH)) {
            // A short loop of its own, so that its cache misses overlap.
            let mut found = [(None, Anchor::default()); BATCH];
            for (found, &row) in found.iter_mut().zip(rows) {
                *found = (self.states[row].instance, self.states[row].anchor);
            }
            for ((&row, baked), (instance, mut anchor)) in rows.iter().zip(baked).zip(found) {
                let Some(Instance { geometry, .. }) = instance else { continue };
                let bounds = residency[geometry].bounds;
                if drift.moved(&mut anchor, || bounds.placed(baked), bounds.placed(list.model(row)))
                {
                    return;
                }
                self.states[row].anchor = anchor;
            }
        }
    }

    /// Works out the instance of each dirty row, and keeps the TLAS's indices free of gaps. The TLAS
    /// gains at most `growth` instances.
    pub fn plan_writes(
        &mut self,
        changes: &ChangeSet,
        list: &impl DrawList,
        growth: u32,
        residency: &mut Residency,
        plan: &mut FramePlan,
    ) {
        let mut dirty = std::mem::take(&mut self.dirty);
        let (mut arrivals, mut gaps) = (Vec::new(), Vec::new());
        plan.writes.reserve(dirty.members().len());
        for &row in dirty.members() {
            let is_spawned = changes.spawned.contains(row);
            self.choose_geometry(row, is_spawned, list, residency);
            let previous = self.states[row].instance.take();
            match (previous, self.wanted_instance(row, list, residency)) {
                (Some(old), Some(new)) => {
                    let (new, previous) =
                        (Instance { index: old.index, ..new }, previous.filter(|_| !is_spawned));
                    self.write(row, new, previous, residency, plan);
                }
                (_, new) => {
                    self.is_traced.remove(row);
                    gaps.extend(previous.map(|old| old.index));
                    plan.departures.extend(previous.map(|_| row));
                    arrivals.extend(new.map(|new| (row, new)));
                }
            }
        }

        // What only takes another's place never waits.
        let end = self.count().saturating_add(growth).min(plan.tlas.capacity);
        let room = end.saturating_sub(self.count()) as usize;
        if arrivals.len() > gaps.len() + if self.is_waiting() { 0 } else { room } {
            self.waiting.extend(arrivals.drain(gaps.len()..).map(|(row, new)| {
                let bounds = residency[new.geometry].bounds;
                (Priority::new(distance(bounds, row, list, &changes.viewers), false), row)
            }));
        }
        for (row, new) in arrivals {
            self.insert(row, new, &mut gaps, residency, plan);
        }
        while let Some(row) = self.waiting.next() {
            let is_due = self.claimed(row).is_some() && !self.is_traced.contains(row);
            if let Some(new) = is_due.then(|| self.wanted_instance(row, list, residency)).flatten()
            {
                if gaps.is_empty() && self.count() >= end {
                    break;
                }
                dirty.insert(row);
                self.insert(row, new, &mut gaps, residency, plan);
            }
            self.waiting.pop();
        }
        self.close_gaps(gaps, &dirty, residency, plan);

        dirty.clear();
        self.dirty = dirty;
        self.states.truncate(list.end());
        if self.rows.capacity() > 4 * plan.tlas.capacity as usize {
            self.rows.shrink_to_fit();
        }
        plan.tlas.count = self.count();
    }

    /// Gives a row one of the `gaps`, or else a new index.
    #[inline]
    fn insert(
        &mut self,
        row: Row,
        instance: Instance,
        gaps: &mut Vec<TlasIndex>,
        residency: &Residency,
        plan: &mut FramePlan,
    ) {
        let index = gaps.pop().unwrap_or_else(|| {
            self.rows.push(row);
            TlasIndex::new(self.count() - 1)
        });
        self.rows[index.position()] = row;
        self.is_traced.insert(row);
        self.write(row, Instance { index, ..instance }, None, residency, plan);
    }

    /// Fills each gap with one of the last instances. `written` are the rows that have a write.
    fn close_gaps(
        &mut self,
        mut gaps: Vec<TlasIndex>,
        written: &IndexSet<Row>,
        residency: &Residency,
        plan: &mut FramePlan,
    ) {
        gaps.sort_unstable();
        let (end, count) = (self.count(), self.count() - gaps.len() as u32);
        let (inner, outer) = gaps.split_at(gaps.partition_point(|gap| gap.get() < count));
        let last =
            (count..end).map(TlasIndex::new).filter(|index| outer.binary_search(index).is_err());
        let mut has_stale_writes = false;
        for (&index, from) in inner.iter().zip(last) {
            let row = self.rows[from.position()];
            self.rows[index.position()] = row;
            let previous = self.states[row].instance;
            let instance =
                Instance { index, ..previous.expect("a row with an index has an instance") };
            if written.contains(row) {
                self.states[row].instance = Some(instance);
                has_stale_writes = true;
            } else {
                self.write(row, instance, previous, residency, plan);
            }
        }
        self.rows.truncate(count as usize);
        if has_stale_writes {
            for write in &mut plan.writes {
                if let Some(moved) =
                    self.states[write.row].instance.filter(|&now| now != write.instance)
                {
                    (write.instance, write.change) =
                        (moved, write.change.max(InstanceChange::Altered));
                }
            }
        }
    }

    #[inline]
    fn choose_geometry(
        &mut self,
        row: Row,
        is_spawned: bool,
        list: &impl DrawList,
        residency: &mut Residency,
    ) {
        let state = &mut self.states[row];
        let may_stand_in = |&old: &GeometryIndex| {
            !is_spawned
                && residency[old].is_ready()
                && list.geometry(old).contents == Contents::Intact
        };
        let wanted = state.draw.map(|draw| draw.geometry);
        let shown = match wanted {
            Some(wanted) if !residency[wanted].is_ready() => state.shown.filter(may_stand_in),
            wanted => wanted,
        };
        if let Some(stand_in) = shown.filter(|_| shown != wanted) {
            self.standing_in.entry(stand_in).or_default().insert(row);
        } else if let Some(old) = state.shown
            && let Some(rows) = self.standing_in.get_mut(&old)
            && rows.remove(&row)
            && rows.is_empty()
        {
            self.standing_in.remove(&old);
        }
        if shown != state.shown {
            state.shown.into_iter().for_each(|old| residency[old].shown_by -= 1);
            shown.into_iter().for_each(|new| residency[new].shown_by += 1);
            state.shown = shown;
        }
    }

    /// The instance that a row should have, if it belongs in the TLAS. Its index is left at 0.
    #[inline]
    fn wanted_instance(
        &self,
        row: Row,
        list: &impl DrawList,
        residency: &Residency,
    ) -> Option<Instance> {
        let (geometry, draw) = (self.states[row].shown?, self.states[row].draw?);
        let (index, blas) = (TlasIndex::new(0), residency.blas(geometry)?.serial);
        let is_traced = draw.visibility != Visibility::Hidden && list.model(row).is_traceable();
        is_traced.then_some(Instance {
            index,
            geometry,
            blas,
            visibility: draw.visibility,
            flags: draw.flags,
        })
    }

    #[inline]
    fn write(
        &mut self,
        row: Row,
        instance: Instance,
        previous: Option<Instance>,
        residency: &Residency,
        plan: &mut FramePlan,
    ) {
        self.states[row].instance = Some(instance);
        let pose = residency.blas(instance.geometry).and_then(|blas| blas.pose);
        let poses = pose.map(|pose| {
            [pose.slot, if pose.swapped_in == plan.frame { pose.slot.other() } else { pose.slot }]
        });
        plan.writes.push(InstanceWrite {
            row,
            instance,
            change: InstanceChange::between(previous, instance),
            poses,
        });
    }
}
