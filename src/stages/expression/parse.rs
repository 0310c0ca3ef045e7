//! Tokens to a tree, by recursive descent from `or` down to single values.

use std::cmp::Ordering;

use super::token::{Token, tokens};
use crate::wording::{excerpt, suggest};

/// The deepest that brackets and operators may nest.
const MAX_DEPTH: usize = 100;

pub enum Expr {
    Number(f64),
    Text(String),
    Column(String),
    Call(Function, Box<Expr>),
    Arithmetic(Arithmetic, Box<[Expr; 2]>),
    Compare(Comparison, Box<[Expr; 2]>),
    In(Box<Expr>, Vec<Expr>),
    Not(Box<Expr>),
    All(Vec<Expr>),
    Any(Vec<Expr>),
}

#[derive(Clone, Copy)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
}

#[derive(Clone, Copy)]
pub enum Comparison {
    Less,
    AtMost,
    Equal,
    Unequal,
    AtLeast,
    Greater,
}

impl Comparison {
    pub fn holds(self, order: Ordering) -> bool {
        match self {
            Self::Less => order.is_lt(),
            Self::AtMost => order.is_le(),
            Self::Equal => order.is_eq(),
            Self::Unequal => order.is_ne(),
            Self::AtLeast => order.is_ge(),
            Self::Greater => order.is_gt(),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Function {
    Numeric(fn(f64) -> f64),
    Missing,
    Finite,
}

const FUNCTIONS: [(&str, Function); 8] = [
    ("abs", Function::Numeric(f64::abs)),
    ("sqrt", Function::Numeric(f64::sqrt)),
    ("exp", Function::Numeric(f64::exp)),
    ("ln", Function::Numeric(f64::ln)),
    ("log", Function::Numeric(f64::ln)),
    ("log10", Function::Numeric(f64::log10)),
    ("missing", Function::Missing),
    ("finite", Function::Finite),
];

const COMPARISONS: [(&str, Comparison); 6] = [
    ("<", Comparison::Less),
    ("<=", Comparison::AtMost),
    ("==", Comparison::Equal),
    ("!=", Comparison::Unequal),
    (">=", Comparison::AtLeast),
    (">", Comparison::Greater),
];

impl Expr {
    fn is_condition(&self) -> bool {
        !matches!(
            self,
            Self::Number(_)
                | Self::Text(_)
                | Self::Column(_)
                | Self::Arithmetic(..)
                | Self::Call(Function::Numeric(_), _)
        )
    }

    fn condition(self) -> Parsed {
        if self.is_condition() {
            Ok(self)
        } else {
            Err("a value stands where a condition should; compare it, as in `x > 0`".into())
        }
    }

    fn value(self) -> Parsed {
        if self.is_condition() {
            Err("a condition stands where a value should; join conditions with `and` or `or`"
                .into())
        } else {
            Ok(self)
        }
    }
}

type Parsed = Result<Expr, String>;

pub fn condition(text: &str) -> Parsed {
    whole(text)?.condition()
}

pub fn value(text: &str) -> Parsed {
    whole(text)?.value()
}

fn whole(text: &str) -> Parsed {
    let mut parser = Parser { tokens: tokens(text)?, next: 0, depth: 0 };
    let expr = parser.any()?;
    if parser.next < parser.tokens.len() {
        return Err(parser.expected("an operator, such as `and`,"));
    }
    Ok(expr)
}

struct Parser<'a> {
    tokens: Vec<(Token<'a>, &'a str)>,
    next: usize,
    depth: usize,
}

impl Parser<'_> {
    fn any(&mut self) -> Parsed {
        self.joined("or", Self::all, Expr::Any)
    }

    fn all(&mut self) -> Parsed {
        self.joined("and", Self::negation, Expr::All)
    }

    fn joined(
        &mut self,
        word: &str,
        part: fn(&mut Self) -> Parsed,
        join: fn(Vec<Expr>) -> Expr,
    ) -> Parsed {
        let first = part(self)?;
        if !self.eat(word) {
            return Ok(first);
        }
        let mut parts = vec![first.condition()?, part(self)?.condition()?];
        while self.eat(word) {
            parts.push(part(self)?.condition()?);
        }
        Ok(join(parts))
    }

    fn negation(&mut self) -> Parsed {
        if self.eat("not") {
            Ok(Expr::Not(self.nested(Self::negation)?.condition()?.into()))
        } else {
            self.comparison()
        }
    }

    fn comparison(&mut self) -> Parsed {
        let left = self.sum()?;
        if let Some(comparison) = self.eat_one_of(&COMPARISONS) {
            return Ok(Expr::Compare(comparison, [left.value()?, self.sum()?.value()?].into()));
        }
        if self.eat("not") {
            self.require("in")?;
            return Ok(Expr::Not(self.membership(left)?.into()));
        }
        if self.eat("in") { self.membership(left) } else { Ok(left) }
    }

    fn membership(&mut self, value: Expr) -> Parsed {
        self.require("[")?;
        let mut choices = vec![self.sum()?.value()?];
        while self.eat(",") {
            choices.push(self.sum()?.value()?);
        }
        self.require("]")?;
        Ok(Expr::In(value.value()?.into(), choices))
    }

    fn sum(&mut self) -> Parsed {
        self.chain(&[("+", Arithmetic::Add), ("-", Arithmetic::Subtract)], Self::product)
    }

    fn product(&mut self) -> Parsed {
        self.chain(&[("*", Arithmetic::Multiply), ("/", Arithmetic::Divide)], Self::signed)
    }

    fn chain(
        &mut self,
        operators: &[(&str, Arithmetic)],
        operand: fn(&mut Self) -> Parsed,
    ) -> Parsed {
        let outer = self.depth;
        let mut left = operand(self)?;
        while let Some(operator) = self.eat_one_of(operators) {
            self.deepen()?;
            left = Expr::Arithmetic(operator, [left.value()?, operand(self)?.value()?].into());
        }
        self.depth = outer;
        Ok(left)
    }

    fn signed(&mut self) -> Parsed {
        if self.eat("-") {
            return Ok(Expr::Call(
                Function::Numeric(|value| -value),
                self.nested(Self::signed)?.value()?.into(),
            ));
        }
        let base = self.single()?;
        if !self.eat("^") {
            return Ok(base);
        }
        Ok(Expr::Arithmetic(
            Arithmetic::Power,
            [base.value()?, self.nested(Self::signed)?.value()?].into(),
        ))
    }

    fn single(&mut self) -> Parsed {
        if self.eat("(") {
            return self.bracketed();
        }
        let token = self
            .tokens
            .get(self.next)
            .map(|&(token, _)| token)
            .filter(|token| !matches!(token, Token::Symbol(_)));
        let token = token.ok_or_else(|| self.expected("a column, a number or a text"))?;
        self.next += 1;
        Ok(match token {
            Token::Number(number) => Expr::Number(number),
            Token::Text(text) => Expr::Text(text.into()),
            Token::Word(name) if self.eat("(") => {
                let unknown = || {
                    format!(
                        "there is no function `{name}`; {}",
                        suggest(name, FUNCTIONS.map(|(name, _)| name))
                    )
                };
                let (_, function) =
                    FUNCTIONS.into_iter().find(|&(known, _)| known == name).ok_or_else(unknown)?;
                Expr::Call(function, self.bracketed()?.value()?.into())
            }
            Token::Word(name) | Token::Quoted(name) | Token::Symbol(name) => {
                Expr::Column(name.into())
            }
        })
    }

    fn bracketed(&mut self) -> Parsed {
        let inner = self.nested(Self::any)?;
        self.require(")")?;
        Ok(inner)
    }

    fn nested(&mut self, inner: fn(&mut Self) -> Parsed) -> Parsed {
        self.deepen()?;
        let parsed = inner(self);
        self.depth -= 1;
        parsed
    }

    fn deepen(&mut self) -> Result<(), String> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            Err(format!("it nests more than {MAX_DEPTH} deep; simplify it"))
        } else {
            Ok(())
        }
    }

    fn eat(&mut self, symbol: &str) -> bool {
        let found =
            matches!(self.tokens.get(self.next), Some((Token::Symbol(next), _)) if *next == symbol);
        self.next += usize::from(found);
        found
    }

    fn eat_one_of<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        choices.iter().find(|(symbol, _)| self.eat(symbol)).map(|&(_, meaning)| meaning)
    }

    fn require(&mut self, symbol: &str) -> Result<(), String> {
        if self.eat(symbol) { Ok(()) } else { Err(self.expected(&format!("`{symbol}`"))) }
    }

    fn expected(&self, what: &str) -> String {
        match self.tokens.get(self.next) {
            Some((_, rest)) => format!("expected {what} before \"{}\"", excerpt(rest)),
            None => format!("expected {what} at the end"),
        }
    }
}
