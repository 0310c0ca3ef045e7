//! A file a family. Each has `names`, and `compute`, which fills a row that starts as NaN.
//!
//! "Atoms" are those of the graph, without hydrogens, unless a comment says otherwise.

mod abc_index;
mod acid_base;
mod adjacency_matrix;
mod aromatic;
mod atom_count;
mod autocorrelation;
mod balaban_j;
pub mod barysz_matrix;
mod bcut;
mod bertz_ct;
mod bond_count;
mod carbon_types;
mod chi;
mod constitutional;
mod cpsa;
mod detour_matrix;
mod distance_matrix;
mod eccentric_connectivity_index;
pub mod estate;
mod extended_topochemical_atom;
mod fragment_complexity;
mod framework;
mod hydrogen_bond;
mod information_content;
mod kappa_shape_index;
mod lipinski;
mod log_s;
mod mcgowan_volume;
mod moe_type;
mod molecular_distance_edge;
mod molecular_id;
mod path_count;
mod polarizability;
mod ring_count;
mod rotatable_bond;
mod slogp;
mod topo_psa;
mod topological_charge;
mod topological_index;
mod vdw_volume_abc;
mod vertex_adjacency_information;
mod walk_count;
mod weight;
mod wiener_index;
mod zagreb_index;

use serde::{Deserialize, Serialize};

use super::analysis::Analysis;

macro_rules! families {
    ($($family:ident: $module:ident,)*) => {
        /// In Mordred's order.
        #[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
        #[allow(clippy::upper_case_acronyms, reason = "the names are Mordred's")]
        pub enum Family {
            $($family,)*
        }

        impl Family {
            pub const ALL: &[Self] = &[$(Self::$family,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$family => stringify!($family),)*
                }
            }

            /// Those of its columns.
            pub fn names(self) -> Vec<String> {
                match self {
                    $(Self::$family => $module::names(),)*
                }
            }

            pub fn compute(self, molecule: &Analysis, row: &mut [f64]) {
                match self {
                    $(Self::$family => $module::compute(molecule, row),)*
                }
            }
        }
    };
}

families! {
    ABCIndex: abc_index,
    AcidBase: acid_base,
    AdjacencyMatrix: adjacency_matrix,
    Aromatic: aromatic,
    AtomCount: atom_count,
    Autocorrelation: autocorrelation,
    BCUT: bcut,
    BalabanJ: balaban_j,
    BaryszMatrix: barysz_matrix,
    BertzCT: bertz_ct,
    BondCount: bond_count,
    CPSA: cpsa,
    CarbonTypes: carbon_types,
    Chi: chi,
    Constitutional: constitutional,
    DetourMatrix: detour_matrix,
    DistanceMatrix: distance_matrix,
    EState: estate,
    EccentricConnectivityIndex: eccentric_connectivity_index,
    ExtendedTopochemicalAtom: extended_topochemical_atom,
    FragmentComplexity: fragment_complexity,
    Framework: framework,
    HydrogenBond: hydrogen_bond,
    InformationContent: information_content,
    KappaShapeIndex: kappa_shape_index,
    Lipinski: lipinski,
    LogS: log_s,
    McGowanVolume: mcgowan_volume,
    MoeType: moe_type,
    MolecularDistanceEdge: molecular_distance_edge,
    MolecularId: molecular_id,
    PathCount: path_count,
    Polarizability: polarizability,
    RingCount: ring_count,
    RotatableBond: rotatable_bond,
    SLogP: slogp,
    TopoPSA: topo_psa,
    TopologicalCharge: topological_charge,
    TopologicalIndex: topological_index,
    VdwVolumeABC: vdw_volume_abc,
    VertexAdjacencyInformation: vertex_adjacency_information,
    WalkCount: walk_count,
    Weight: weight,
    WienerIndex: wiener_index,
    ZagrebIndex: zagreb_index,
}

impl Family {
    /// Case, hyphens and underscores do not matter.
    pub fn named(name: &str) -> Option<Self> {
        let name = name.replace(['-', '_'], "");
        Self::ALL.iter().copied().find(|family| family.name().eq_ignore_ascii_case(&name))
    }
}

fn listed(names: &str) -> Vec<String> {
    names.split_whitespace().map(String::from).collect()
}

fn numbered(prefix: &str, numbers: impl Iterator<Item = usize>) -> impl Iterator<Item = String> {
    numbers.map(move |number| format!("{prefix}{number}"))
}

fn count<T>(items: impl Iterator<Item = T>) -> f64 {
    items.count() as f64
}

/// Writes each value, and after it that value divided by `size`.
fn with_means(row: &mut [f64], values: impl IntoIterator<Item = f64>, size: f64) {
    for (cells, value) in row.chunks_exact_mut(2).zip(values) {
        cells.copy_from_slice(&[value, value / size]);
    }
}
