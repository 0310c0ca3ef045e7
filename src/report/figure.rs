//! What a figure shows, apart from how it is drawn.

use serde::Serialize;

pub type Place = [f64; 2];

#[derive(Default, Serialize)]
pub struct Figure {
    pub title: String,
    pub caption: String,
    #[serde(skip)]
    pub axes: [Axis; 2],
    /// What the marks' `value` is, if colour shows one.
    #[serde(skip)]
    pub scale: Option<String>,
    /// A named one has an entry in the legend.
    #[serde(skip)]
    pub layers: Vec<Layer>,
    pub file: String,
    pub svg: String,
}

#[derive(Clone, Default)]
pub struct Axis {
    /// Without one the axis is hidden.
    pub label: String,
    pub is_logarithmic: bool,
    /// The names of the places 0, 1, 2 and so on, if it shows categories.
    pub names: Vec<String>,
}

pub struct Layer {
    pub name: String,
    /// Its place in the palette; `None` is grey.
    pub colour: Option<usize>,
    pub marks: Vec<Mark>,
}

pub struct Mark {
    pub shape: Shape,
    /// Shown on hovering.
    pub tip: String,
    pub value: Option<f64>,
}

pub enum Shape {
    /// With its radius in points.
    Dot(Place, f64),
    /// Between two corners.
    Box([Place; 2]),
    Line(Vec<Place>),
    Dashed(Vec<Place>),
}

impl From<&str> for Axis {
    fn from(label: &str) -> Self {
        Self { label: label.into(), ..Self::default() }
    }
}

impl Axis {
    pub fn logarithmic(label: &str) -> Self {
        Self { is_logarithmic: true, ..label.into() }
    }

    pub fn of_names(label: &str, names: Vec<String>) -> Self {
        Self { names, ..label.into() }
    }
}

impl Figure {
    pub fn new(title: impl Into<String>, x: impl Into<Axis>, y: impl Into<Axis>) -> Self {
        Self { title: title.into(), axes: [x.into(), y.into()], ..Self::default() }
    }

    pub fn caption(self, caption: impl Into<String>) -> Self {
        Self { caption: caption.into(), ..self }
    }

    pub fn scale(self, label: impl Into<String>) -> Self {
        Self { scale: Some(label.into()), ..self }
    }

    pub fn layer<M: Into<Mark>>(
        mut self,
        name: &str,
        colour: Option<usize>,
        marks: impl IntoIterator<Item = M>,
    ) -> Self {
        self.layers.push(Layer {
            name: name.into(),
            colour,
            marks: marks.into_iter().map(Into::into).collect(),
        });
        self
    }
}

impl Shape {
    /// A bar that rises from zero.
    pub fn bar(x: f64, width: f64, height: f64) -> Self {
        Self::Box([[x - width / 2.0, 0.0], [x + width / 2.0, height]])
    }

    /// The unit square around a place.
    pub fn cell([x, y]: Place) -> Self {
        Self::Box([[x - 0.48, y - 0.48], [x + 0.48, y + 0.48]])
    }

    pub fn tip(self, tip: String) -> Mark {
        Mark { shape: self, tip, value: None }
    }

    pub fn places(&self) -> &[Place] {
        match self {
            Self::Dot(place, _) => std::slice::from_ref(place),
            Self::Box(corners) => corners,
            Self::Line(places) | Self::Dashed(places) => places,
        }
    }
}

impl From<Shape> for Mark {
    fn from(shape: Shape) -> Self {
        shape.tip(String::new())
    }
}

impl Mark {
    pub fn valued(self, value: f64) -> Self {
        Self { value: Some(value), ..self }
    }
}
