"""Which columns of a table are features, which one is the id, and which are carried along."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from . import cells
from .layout import Feature, Layout
from .names import is_date_name, is_id_name, is_row_number_name, is_serial_name, resolve, unique_names
from .source import ReadOptions, Schema
from .wording import BadInput, listed, option

SAMPLE_ROWS = 10_000  # Every kind of input is judged by this many first rows, so all get the same decisions.
COUNTER_ROWS = 20
_NUMERIC = ("number", "boolean", "list", "empty")
_UNNAMED_INDEX = ("__index_level_", "__null_dask_index__")
_KINDS = {"boolean": "boolean", "category": "category"}


@dataclass(frozen=True)
class Sample:
    """What can be seen of a table when it is opened."""

    name: str
    table: pa.Table
    extent: str  # "all" rows, the "first" rows, or only the "types".
    from_text: bool = False
    has_names: bool = True
    index: Sequence[str] = ()  # Columns that were a pandas index.
    decimal_comma_is_usual: bool = False
    notes: Sequence[str] = ()
    _contents: dict[str, str] = field(default_factory=dict)

    @staticmethod
    def of_arrow(name: str, table: pa.Table, stored: pa.Schema, extent: str) -> Sample:
        """An Arrow table, with a pandas index that `stored` records treated as it is in pandas."""
        table = table.rename_columns(unique_names(table.column_names))
        names = [column for column in table.column_names if not column.startswith(_UNNAMED_INDEX)]
        index = [column for column in (stored.pandas_metadata or {}).get("index_columns", []) if column in names]
        return Sample(name, table.select(names), extent, index=index)

    def first_values(self, name: str) -> pa.ChunkedArray:
        column = self.table[name]
        if len(column) > SAMPLE_ROWS and cells.is_text(column.type):
            first = column[:SAMPLE_ROWS]
            return first if cells.content_of(first) != "empty" else cells.as_text(column).drop_null()[:SAMPLE_ROWS]
        return column[:SAMPLE_ROWS]

    def content(self, name: str) -> str:
        if name not in self._contents:
            column = self.first_values(name)
            content = "text" if self.extent == "types" and cells.is_text(column.type) else cells.content_of(column)
            self._contents[name] = "other" if content == "list" and not _list_width(column) else content
        return self._contents[name]


def counts_rows(values: np.ndarray, first_row: int = 0) -> tuple[bool, bool]:
    """Whether these values of a column are row numbers counted from 0, and from 1."""
    values = values[: max(0, SAMPLE_ROWS - first_row)]
    offsets = values - np.arange(first_row, first_row + len(values))
    return bool((offsets == 0).all()), bool((offsets == 1).all())


def id_note(name: str) -> str:
    return f"Column {name!r} is taken as the id: it keys the labels and is not clustered."


def assign_roles(sample: Sample, options: ReadOptions, like: Schema | None) -> tuple[Schema, Layout]:
    if sample.extent == "all" and not len(sample.table):
        raise BadInput(f"{sample.name} has no rows of data.")
    schema, features = _decide(sample, options) if like is None else _match(sample, options, like)
    keys = [] if schema.id_column is None else [schema.id_column]
    extra_names = dict.fromkeys([*keys, *schema.carried, *schema.label_columns])
    tidied = tuple(name for name in extra_names if sample.from_text and name not in keys)
    extra = pa.schema(
        [(name, _extra_type(sample, name, name in tidied, name in schema.carried)) for name in extra_names]
    )
    return schema, Layout(tuple(_with_decimal_marks(features, sample, options)), extra, schema.dtype, tidied)


def _decide(sample: Sample, options: ReadOptions) -> tuple[Schema, list[Feature]]:
    names = sample.table.column_names
    labels = resolve(options.label_columns, names, "labels or truth")
    chosen = resolve(options.columns, names, "columns")
    key = _named_id(options, names)
    barred = {*resolve(options.exclude, names, "exclude"), *labels, key}
    free = [name for name in names if name not in barred and not _is_padding(sample, name)]

    def usable(name: str) -> bool:
        return sample.content(name) in _NUMERIC or (options.mixed and sample.content(name) != "other")

    named = set(chosen)
    ids = [] if options.id_column is False else _evident_ids(sample, [name for name in free if name not in named])
    dated = [] if options.mixed else [name for name in free if name not in ids and _is_numeric_date(sample, name)]
    if options.columns is not None:
        used = [name for name in chosen if name not in barred]
    else:
        used = [name for name in free if usable(name) and name not in ids and name not in sample.index]
        used = [name for name in used if name not in dated] or used
        if all(sample.content(name) == "empty" for name in used):
            used = [name for name in ids if usable(name)][-1:] or used
            ids = [name for name in ids if name not in used]
    if not used or (sample.extent == "all" and all(sample.content(name) == "empty" for name in used)):
        raise BadInput(
            f"{sample.name} has no column of numbers left to cluster; its columns are {listed(names)}. "
            + (f"If it was split wrongly, set {option('sep')}. " if sample.from_text else "")
            + "To cluster text and categories, use metric='gower' (--metric gower)."
        )

    notes = list(sample.notes)
    if key is None and ids:
        key = ids.pop(0)
        notes.append(id_note(key))
    taken = {*used, key}
    rest = [name for name in free if name not in taken]
    carried = [name for name in rest if sample.content(name) in ("text", "date", "code")]
    if options.columns is None:
        notes += _notes_on_unused(sample, rest, ids, dated)

    features = [_feature(sample, name, options.mixed) for name in used]
    carried += [feature.name for feature in features if feature.reading == "category"]
    is_table = [feature.reading for feature in features] != ["list"]
    spread = [(feature, index) for feature in features for index in range(feature.width)]
    position = {name: index for index, name in enumerate(names)}
    may_count = sample.extent == "types" and options.id_column is not False and options.columns is None
    may_count = may_count and len(used) > 1 and used[0] == names[0] and features[0].reading == "number"
    schema = Schema(
        is_table=is_table,
        features=tuple(
            str(index) if not is_table else f"{feature.name}[{index}]" if feature.reading == "list" else feature.name
            for feature, index in spread
        ),
        kinds=tuple(_KINDS.get(feature.reading, "number") for feature, _ in spread),
        dtype=_dtype(sample, used, options.mixed),
        id_column=key,
        carried=tuple(carried),
        label_columns=tuple(labels),
        notes=tuple(notes),
        origins=tuple(feature.name for feature, _ in spread),
        positions=tuple(position[feature.name] for feature, _ in spread),
        n_columns=len(names),
        has_names=sample.has_names,
        dates=tuple(feature.name for feature in features if feature.reading == "date"),
        levels=tuple((feature.name, *feature.levels) for feature in features if feature.reading == "ordered"),
        dtype_without_counter=_dtype(sample, used[1:], options.mixed) if may_count else None,
    )
    return schema, features


def _named_id(options: ReadOptions, names: Sequence[str]) -> str | None:
    if options.id_column is None or options.id_column is False:
        return None
    return resolve([options.id_column], names, "id_column")[0]


def _is_padding(sample: Sample, name: str) -> bool:
    """A nameless, empty column, as a separator at the end of each line leaves."""
    return name.startswith("Unnamed: ") and sample.content(name) == "empty"


def _evident_ids(sample: Sample, candidates: Sequence[str]) -> list[str]:
    """The columns that identify rows, best key first."""
    first = sample.table.column_names[0]
    named = [name for name in candidates if is_id_name(name) and _could_be_id(sample, name)]
    index = [name for name in candidates if name in sample.index]
    serials = [name for name in candidates if is_serial_name(name) and _is_serial(sample, name)]
    numbering = [
        name
        for name in candidates
        if (is_row_number_name(name) and (name == first or ":" in name) and _could_be_id(sample, name))
        or (name == first and _is_counter(sample, name))
    ]
    return list(dict.fromkeys(named + index + serials + numbering))


def _leading_numbers(sample: Sample, name: str) -> np.ndarray | None:
    try:
        return cells.to_numbers(sample.first_values(name)).to_numpy(zero_copy_only=False).astype(np.float64)
    except cells.StrayCell:
        return None


def _could_be_id(sample: Sample, name: str) -> bool:
    """Fractions are measurements whatever their name: a pipe's ID is its inner diameter."""
    if sample.content(name) != "number":
        return sample.content(name) not in ("boolean", "list", "empty") and not pa.types.is_nested(
            sample.table[name].type
        )
    values = _leading_numbers(sample, name)
    return values is None or not (values > np.floor(values)).any()


def _is_serial(sample: Sample, name: str) -> bool:
    values = sample.first_values(name).drop_null()
    return _could_be_id(sample, name) and len(values.unique()) == len(values)


def _is_numeric_date(sample: Sample, name: str) -> bool:
    """As in 20240131, a spreadsheet's 45322, or seconds since 1970."""
    if not is_date_name(name) or sample.content(name) != "number":
        return False
    values = _leading_numbers(sample, name)
    return values is not None and not (values < 10_000).any()


def _is_counter(sample: Sample, name: str) -> bool:
    if len(sample.table) < COUNTER_ROWS or sample.content(name) not in ("number", "code"):
        return False
    values = _leading_numbers(sample, name)
    return values is not None and any(counts_rows(values))


def _notes_on_unused(sample: Sample, unused: Sequence[str], ids: Sequence[str], dated: Sequence[str]) -> list[str]:
    reasons = {
        "id": "Not clustered, as they look like ids",
        "text": "Text and categories are not clustered",
        "date": "Dates are not clustered",
        "code": f"Digits with leading zeros are taken as codes, and not clustered unless named in {option('columns')}",
        "other": "Left out, as they hold neither single values nor lists of numbers of one length",
    }
    groups: dict[str, list[str]] = {}
    for name in unused:
        reason = "id" if name in ids or name in sample.index else "date" if name in dated else sample.content(name)
        groups.setdefault(reason, []).append(name)
    return [f"{reasons[reason]}: {listed(names)}." for reason, names in groups.items()]


def _list_width(column: pa.ChunkedArray) -> int:
    """The length of nearly all of a column's lists, or 0."""
    if pa.types.is_fixed_size_list(column.type):
        return column.type.list_size
    lengths = Counter(pc.list_value_length(column).drop_null().to_pylist())
    return next((length for length, count in lengths.items() if count >= 0.9 * lengths.total()), 0)


def _feature(sample: Sample, name: str, mixed: bool) -> Feature:
    content, column = sample.content(name), sample.table[name]
    if content == "list":
        return Feature(name, "list", _list_width(sample.first_values(name)))
    if content == "empty":
        return Feature(name, "number" if mixed else "blank")
    if content in ("number", "boolean") or (mixed and content == "date"):
        return Feature(name, content)
    if content == "other" or content == "date":
        remedy = "Convert it to numbers" + (", or use metric='gower'" if content == "date" else "")
        raise BadInput(f"{sample.name}: column {name!r} cannot be clustered, as it holds no numbers. {remedy}.")
    if not mixed:
        return Feature(name, "number")  # The user named it, so its first word will be reported.
    if pa.types.is_dictionary(column.type) and column.type.ordered:
        levels = [level for chunk in column.chunks for level in cells.as_text(chunk.dictionary, [""]).to_pylist()]
        if not levels:
            raise BadInput(f"The order of the categories in column {name!r} is not known. Call .categorize() first.")
        return Feature(name, "ordered", levels=tuple(dict.fromkeys(level or "" for level in levels)))
    return Feature(name, "category")


def _dtype(sample: Sample, names: Sequence[str], mixed: bool) -> str:
    types = {sample.table[name].type for name in names}
    types = {type_.value_type if cells.is_list(type_) else type_ for type_ in types}
    return "float32" if not mixed and types <= {pa.float32(), pa.float16()} else "float64"


def _extra_type(sample: Sample, name: str, tidied: bool, carried: bool) -> pa.DataType:
    column = sample.table[name]
    if sample.from_text and sample.extent == "all" and not carried and cells.is_text(column.type):
        return cells.whole_numbers_if_exact(cells.as_text(column) if tidied else column).type
    type_ = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    return pa.string() if cells.is_text(type_) or pa.types.is_null(type_) else type_


def _with_decimal_marks(features: Sequence[Feature], sample: Sample, options: ReadOptions) -> list[Feature]:
    """A column that proves its decimal mark keeps it. The others follow the rest of the table."""
    if options.decimal is not None:
        return [replace(feature, decimal=options.decimal) for feature in features]
    evidence = {
        feature.name: cells.decimal_evidence(sample.first_values(feature.name))
        for feature in features
        if feature.reading == "number" and cells.is_text(sample.table[feature.name].type)
    }
    proven = {mark for mark, _ in evidence.values() if mark}
    for name, (_, doubtful) in evidence.items():
        if doubtful and len(proven) != 1 and ("," in doubtful or sample.decimal_comma_is_usual):
            raise BadInput(
                f"{sample.name}: in column {name!r}, {doubtful!r} could have a thousands separator or a decimal "
                f"mark. Say which mark is the decimal one with {option('decimal')}: '.' or ','."
            )
    usual = proven.pop() if len(proven) == 1 else "."
    return [replace(feature, decimal=evidence.get(feature.name, (None,))[0] or usual) for feature in features]


def matching_positions(like: Schema, n_columns: int, name: str) -> list[int | None]:
    """Where each of `like`'s features stands in data that has no names. None: it is absent, and not needed."""
    needed = [feature for feature in like.features if feature not in like.optional]
    if n_columns == len(like.features):
        return list(range(n_columns))
    if n_columns == like.n_columns and len(set(like.positions)) == len(like.features):
        return list(like.positions)
    if n_columns == len(needed):
        return [needed.index(feature) if feature in needed else None for feature in like.features]
    raise BadInput(
        f"{name} has {n_columns} columns to cluster, but the result was fitted on {len(like.features)}: "
        f"{listed(like.features)}. Pass those columns, in that order."
        + " A single row needs two dimensions, as in X[:1]."
        * (n_columns == 1)
    )


def _match(sample: Sample, options: ReadOptions, like: Schema) -> tuple[Schema, list[Feature]]:
    names = sample.table.column_names
    origins = like.origins or like.features
    key = _named_id(options, names)
    if key is None and options.id_column is None and like.id_column in names and like.has_names == sample.has_names:
        key = like.id_column
    by_name = like.has_names and sample.has_names and (like.is_table or origins[0] in names)
    sources: Sequence[str | None]
    if by_name:
        needed = {origin for origin, name in zip(origins, like.features, strict=True) if name not in like.optional}
        if absent := sorted(needed - set(names)):
            raise BadInput(
                f"{sample.name} has no column {listed(absent)}, which the result was fitted on. "
                f"It has: {listed(names, 40)}."
            )
        sources = [origin if origin in needed else None for origin in origins]
    else:
        columns = _spread(sample, names)
        if len(columns) != len(like.features) and (sample.has_names or len(columns) != like.n_columns):
            own, _ = _decide(sample, options)
            columns, key = list(own.origins), own.id_column
        sources = [None if at is None else columns[at] for at in matching_positions(like, len(columns), sample.name)]

    levels = {name: tuple(rest) for name, *rest in like.levels}
    widths = Counter(sources)
    features: list[Feature] = []
    for source, origin, name, kind in zip(sources, origins, like.features, like.kinds, strict=True):
        if source is None:
            features.append(Feature(origin, "absent"))
        elif widths[source] > 1 or (by_name and name != origin) or cells.is_list(sample.table[source].type):
            if not features or features[-1].name != source:
                features.append(Feature(source, "list", widths[source]))
        else:
            reading = "ordered" if origin in levels else "date" if origin in like.dates else kind
            features.append(Feature(source, reading, levels=levels.get(origin, ())))
    return for_new_data(like, key, sample.notes), features


def _spread(sample: Sample, names: Sequence[str]) -> list[str]:
    """Each name as often as its column has values in a row."""
    widths = [_list_width(sample.first_values(name)) if sample.content(name) == "list" else 1 for name in names]
    return [name for name, width in zip(names, widths, strict=True) for _ in range(width)]


def for_new_data(like: Schema, key: str | None, notes: Sequence[str] = ()) -> Schema:
    return replace(like, id_column=key, carried=(), label_columns=(), notes=tuple(notes), dtype_without_counter=None)
