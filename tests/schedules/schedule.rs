//! What happens in one run, as data that can be generated and shrunk.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use trimtab_faults::WriteFault;

use crate::objects::{KEEP_ANNOTATIONS, OBJECTS};

pub const BUNDLES: [&str; 3] = ["red", "blue", "green"];
pub const APPLICATIONS: [&str; 2] = ["db", "web"];
pub const WATCHED_KINDS: [&str; 4] = ["ConfigMap", "Bundle", "Service", "Deployment"];

#[derive(Clone, Debug)]
pub struct Schedule {
    /// Where each object is listed at the start. That is installed with no faults.
    pub start: Vec<Option<Place>>,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub changes: Vec<Change>,
    /// No change to these kinds arrives during the step, so a watch may stay late for several.
    pub late_kinds: Vec<&'static str>,
    /// Whether only the last of an object's waiting changes arrives.
    pub merges_changes: bool,
    pub mishaps: Vec<Mishap>,
    /// The most passes that run before the next step.
    pub passes: usize,
    /// Whether faults then stop until all is quiet.
    pub settles: bool,
}

/// Something that happens in mid-pass, once its moment has come and gone `skips` times in the step.
#[derive(Clone, Debug)]
pub struct Mishap {
    pub moment: Moment,
    pub skips: usize,
    pub kind: MishapKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    BeforeRead,
    AfterCall,
    DuringWrite,
    DuringDeletion,
    AfterWrite,
    AfterDeletion,
}

#[derive(Clone, Debug)]
pub enum MishapKind {
    Change(Change),
    Fault(WriteFault),
    /// Another Bundle's pass runs from start to end, as on another thread.
    OtherPass,
}

#[derive(Clone, Debug)]
pub enum Change {
    Edit(Edit),
    Drift(usize, Drift),
    RolloutsEnd,
    Restart,
}

/// A place where an object can be listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub bundle: usize,
    pub application: usize,
    /// The ConfigMap of the application and the key in it, unless the object is inline.
    pub source: Option<(usize, usize)>,
}

/// What the user does to an object, or to the key, source, application or Bundle that lists it.
/// Naming these by an object keeps most edits from falling on nothing.
#[derive(Clone, Debug)]
pub enum Edit {
    Unlist(usize),
    List(usize, Place),
    /// It is listed in the new place first. Another Bundle gets it with `adopt`.
    Move(usize, Place),
    Upgrade(usize),
    /// A new object takes its place, as when a name holds a hash.
    Replace(usize, usize),
    ToggleKeep(usize, usize),
    RemoveKey(usize),
    ToggleEmptiedKey(usize),
    ToggleMissingSource(usize),
    RemoveApplication(usize),
    ToggleEnabled(usize),
    ToggleAdopt(usize),
    ToggleWave(usize),
    ToggleSuspend(usize),
    ToggleOrphanPolicy(usize),
    ToggleBundle(usize),
    /// The last edit is taken back.
    Undo,
}

/// What somebody else does to a live object.
#[derive(Clone, Copy, Debug)]
pub enum Drift {
    ChangeField,
    /// Only a Service's selector is atomic, so only there is an added key drift.
    AddToSelector,
    Delete,
    CreateByHand,
    AskToKeep(usize),
    AddFinalizer,
    LosePods,
}

pub fn any_schedule() -> impl Strategy<Value = Schedule> {
    let start = vec(proptest::option::weighted(0.75, any_place()), OBJECTS.len());
    (start, vec(any_step(), 1..8)).prop_map(|(start, steps)| Schedule { start, steps })
}

fn any_step() -> impl Strategy<Value = Step> {
    let late_kinds = vec(select(&WATCHED_KINDS[..]), 0..3);
    let mishaps = vec(any_mishap(), 0..4);
    let settles = proptest::bool::weighted(0.2);
    (vec(any_change(), 1..3), late_kinds, any::<bool>(), mishaps, 0..6usize, settles).prop_map(
        |(changes, late_kinds, merges_changes, mishaps, passes, settles)| Step {
            changes,
            late_kinds,
            merges_changes,
            mishaps,
            passes,
            settles,
        },
    )
}

fn any_mishap() -> impl Strategy<Value = Mishap> {
    use Moment::*;
    use WriteFault::*;
    let moment = || {
        prop_oneof![
            (Just(AfterCall), 0..3usize),
            (Just(BeforeRead), 0..10usize),
            (select(&[DuringWrite, AfterWrite]), 0..4usize),
            (select(&[DuringDeletion, AfterDeletion]), 0..1usize),
        ]
    };
    let at_write =
        prop_oneof![2 => (Just(DuringWrite), 0..5usize), 1 => (Just(DuringDeletion), 0..2usize)];
    let fault = select(&[Unavailable, Conflict, LostReply, Crash]).prop_map(MishapKind::Fault);
    let change = prop_oneof![2 => any_change(), 1 => Just(Change::Edit(Edit::Undo))];
    prop_oneof![
        3 => (at_write, fault),
        4 => (moment(), change.prop_map(MishapKind::Change)),
        1 => (moment(), Just(MishapKind::OtherPass)),
    ]
    .prop_map(|((moment, skips), kind)| Mishap { moment, skips, kind })
}

fn any_change() -> impl Strategy<Value = Change> {
    use Drift::*;
    let drift = prop_oneof![
        6 => select(&[ChangeField, AddToSelector, Delete, CreateByHand, AddFinalizer, LosePods]),
        1 => (0..KEEP_ANNOTATIONS.len()).prop_map(AskToKeep),
    ];
    prop_oneof![
        14 => any_edit().prop_map(Change::Edit),
        3 => (0..OBJECTS.len(), drift).prop_map(|(object, drift)| Change::Drift(object, drift)),
        2 => Just(Change::RolloutsEnd),
        1 => Just(Change::Restart),
    ]
}

fn any_edit() -> impl Strategy<Value = Edit> {
    use Edit::*;
    const OF_ONE_OBJECT: [fn(usize) -> Edit; 12] = [
        Unlist,
        Upgrade,
        RemoveKey,
        ToggleEmptiedKey,
        ToggleMissingSource,
        RemoveApplication,
        ToggleEnabled,
        ToggleAdopt,
        ToggleWave,
        ToggleSuspend,
        ToggleOrphanPolicy,
        ToggleBundle,
    ];
    let object = || 0..OBJECTS.len();
    prop_oneof![
        12 => (select(&OF_ONE_OBJECT), object()).prop_map(|(edit, object)| edit(object)),
        3 => (object(), any_place()).prop_map(|(object, place)| List(object, place)),
        6 => (object(), any_place()).prop_map(|(object, place)| Move(object, place)),
        2 => (object(), object()).prop_map(|(old, new)| Replace(old, new)),
        1 => (object(), 0..KEEP_ANNOTATIONS.len()).prop_map(|(object, by)| ToggleKeep(object, by)),
        2 => Just(Undo),
    ]
}

fn any_place() -> impl Strategy<Value = Place> {
    let bundle = select(&[0, 0, 0, 0, 0, 1, 1, 1, 1, 2]);
    let source = select(&[None, None, Some((0, 0)), Some((0, 0)), Some((0, 1)), Some((1, 0))]);
    (bundle, 0..APPLICATIONS.len(), source).prop_map(|(bundle, application, source)| Place {
        bundle,
        application,
        source,
    })
}
