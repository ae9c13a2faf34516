// The StarRocks statements that bear on lineage, one at a time and without the semicolon.
//
// Written for SLL prediction in the Python runtime:
//  - Nearly every decision takes a few tokens. Whatever opens with a parenthesis is left-factored, so that no
//    decision has to find the closing one.
//  - Expressions are flat. lineage_core/syntax/precedence.py groups them.
//  - No parse tree is built. The labels are the tree, so whatever lineage_core/syntax reads needs one. A label
//    ends in `_` where a rule or a Python word has its name.
//  - streamline.py rewrites the generated code, and knows no actions or predicates.
//  - Clauses that cannot bear on lineage are skipped loosely, and lineage_core/syntax/clauses.py checks them.
//    A query is never skipped, and no loose rule may directly follow an expression: every token would then be a
//    possible end of every expression.
parser grammar SqlParser;

options { tokenVocab = SqlLexer; contextSuperClass = RuleContext; }

@header {
from lineage_core.syntax.context import RuleContext
from lineage_core.syntax.errors import Malformed
}

statement
    : ( insert_=insert
      | ctes=withClause? (change=rowChange | export=queryExport)
      | exportTable_=exportTable
      | submitTask_=submitTask
      | createPipe_=createPipe
      | brokerLoad_=brokerLoad
      | routineLoad_=routineLoad
      | createDictionary_=createDictionary
      | createTable_=createTable
      | createView_=createView
      | alterView_=alterView
      | alterTable_=alterTable
      | callProcedure_=callProcedure
      | command_=command
      ) EOF
    ;

// The expression of a generated column, as information_schema shows it.
loneExpression: value=expression EOF;

// ---------------------------------------------------------------- Statements that move rows

insert
    : INSERT (INTO | overwrite=OVERWRITE) TABLE?
      ( location=files
      | blackhole=BLACKHOLE '(' ')'
      | table=qualifiedName (FOR? VERSION AS OF branch=nameOrText)? partitions=partitionClause?
      )
      (labels+=label | columns=nameList | BY byName=NAME)* properties?
      (source=query | rows=valueRows)
    ;

label: WITH LABEL nameOrText;

rowChange
    : ( UPDATE table=qualifiedName alias=tableAlias? SET assignments+=assignment (',' assignments+=assignment)*
        (FROM sources=fromList)?
      | DELETE FROM table=qualifiedName partitions=partitionClause? (USING sources=fromList)?
      )
      (WHERE where=expression)?
    ;

assignment: column=qualifiedName '=' value=expression;

queryExport: first=queryTerm tail=queryTail (INTO OUTFILE path=text (FORMAT AS nameOrText)? properties?)?;

exportTable: EXPORT TABLE table=qualifiedName partitions=partitionClause? columns=nameList? TO path=text option*;

submitTask
    : SUBMIT TASK task=jobName?? (PROPERTIES settings+=propertyList | scheduled=SCHEDULE (name group)+)*
      AS (insert_=insert | createTable_=createTable | CACHE SELECT .*?)
    ;

createPipe: CREATE (OR REPLACE)? PIPE ifNotExists? pipe=qualifiedName properties? AS insert_=insert;

brokerLoad
    : LOAD LABEL job=jobName '(' descriptions+=dataDescription (',' descriptions+=dataDescription)* ')'
      ((WITH | BY | PROPERTIES) group? option*)?
    ;

dataDescription
    : DATA (INFILE '(' paths+=text (',' paths+=text)* ')' | FROM TABLE source=name) NEGATIVE?
      INTO TABLE table=name partitions=partitionClause?
      ( (COLUMNS | ROWS) TERMINATED BY text
      | FORMAT AS nameOrText
      | '(' (name '=' (literal | name))+ ')'
      | fields+=nameList
      | COLUMNS FROM PATH AS pathFields+=nameList
      )*
      (SET '(' assignments+=assignment (',' assignments+=assignment)* ')')?
      (WHERE where=expression)?
    ;

routineLoad
    : (CREATE ROUTINE LOAD job=qualifiedName ON table=name | ALTER ROUTINE LOAD FOR job=qualifiedName)
      (clauses+=routineClause (','? clauses+=routineClause)*)? properties?
      (FROM system=name settings=propertyList?)?
    ;

routineClause
    : (COLUMNS | ROWS) TERMINATED BY text
    | COLUMNS '(' fields+=routineField (',' fields+=routineField)* ')'
    | WHERE where=expression
    | partitions=partitionClause
    ;

routineField: column=name ('=' value=expression)?;

createDictionary
    : CREATE DICTIONARY dictionary=qualifiedName USING source=qualifiedName
      '(' columns+=dictionaryColumn (',' columns+=dictionaryColumn)* ')' properties?
    ;

callProcedure: CALL procedure=qualifiedName arguments=call;

dictionaryColumn: column=name (key=KEY | name);

// ---------------------------------------------------------------- Definitions

createTable
    : CREATE (temporary=TEMPORARY | EXTERNAL)? TABLE guard=ifNotExists? table=qualifiedName elements=tableElements?
      ( KEY keys=nameList
      | PARTITIONED BY partitionElements=tableElements
      | STORED AS name
      | SET name
      | PROPERTIES settings=propertyList
      | option
      )*
      (AS source=query | LIKE model=qualifiedName)?
    ;

createView
    : CREATE (OR REPLACE)? materialized=MATERIALIZED? VIEW guard=ifNotExists? view=qualifiedName
      elements=tableElements? options_+=option* AS source=query
    ;

alterView
    : ALTER VIEW view=qualifiedName
      (elements=tableElements? option* AS source=query | (ADD | MODIFY) DIALECT name? source=query | SET option+)
    ;

tableElements: '(' (columns+=columnDefinition | index) (',' (columns+=columnDefinition | index))* ')';

index: INDEX (group | ~(',' | '(' | ')' | '[' | ']' | '{' | '}'))+;

// The IDENTIFIER is the DEFAULT of a column added to a materialized view.
columnDefinition
    : column=name ((type_=dataType | NOT | NULL | KEY) columnOption*)?
      (AS generated=expression (COMMENT text | IDENTIFIER (text | NULL | IDENTIFIER))*)?
    ;

columnOption
    : (ARRAY | MAP) typeArguments? group*
    | ~( ',' | '(' | ')' | '[' | ']' | '{' | '}' | '<' | '.' | DOT_IDENTIFIER | UNRECOGNIZED | ARRAY | MAP
       | AS | FIRST | AFTER | TO | IN | FROM | PROPERTIES | ADD | DROP | SELECT | CREATE | ALTER | INSERT
       ) group*
    ;

dataType: (name | ARRAY) (typeArguments | group)?;

typeArguments: '<' typeArgument (',' typeArgument)* '>';

typeArgument: dataType (dataType (COMMENT text)?)?;

alterTable: ALTER (TABLE | MATERIALIZED VIEW) table=qualifiedName actions+=alterAction (',' actions+=alterAction)*;

alterAction
    : ADD COLUMN (column=columnDefinition place=position? | columns=tableElements) ((TO | IN) name)? properties?
                                                                                              # AddColumns
    | DROP COLUMN column=name (FROM rollup=name)? properties?                                 # DropColumn
    | MODIFY COLUMN name (ADD | DROP) FIELD (typeArguments | group | ~(',' | '(' | '[' | '{' | '<'))*
                                                                                              # OtherAction
    | MODIFY COLUMN column=columnDefinition place=position? (FROM rollup=name)? properties?   # ModifyColumn
    | RENAME COLUMN column=name TO to=name                                                    # RenameColumn
    | REPLACE COLUMNS columns=tableElements                                                   # ReplaceColumns
    | ORDER BY columns=nameList (FROM rollup=name)? properties?                               # ReorderColumns
    | RENAME (PARTITION | ROLLUP) name name                                                   # OtherAction
    | RENAME to=name                                                                          # RenameTable
    | SWAP WITH other=name                                                                    # SwapTables
    | EXECUTE procedure=name arguments=call (WHERE where=expression)?                         # ExecuteProcedure
    | (ADD | DROP | MODIFY | REPLACE) ~(COLUMN | COLUMNS | '(') actionWord*                   # OtherAction
    | ~(ADD | DROP | MODIFY | REPLACE | RENAME | SWAP | ORDER | EXECUTE | '.' | DOT_IDENTIFIER | '(' | ','
       | UNRECOGNIZED) actionWord*                                                                    # OtherAction
    ;

position: FIRST | AFTER after=name;

actionWord: group | ~(',' | '(' | ')' | '[' | ']' | '{' | '}' | SELECT | ALTER | INSERT | UNRECOGNIZED);

command
    : DROP temporary=TEMPORARY? (TABLE | MATERIALIZED? VIEW) guard=ifExists? table=qualifiedName name?   # DropTable
    | DROP (DATABASE | SCHEMA) ifExists? database=qualifiedName name?                      # DropDatabase
    | DROP DICTIONARY guard=ifExists? dictionary=qualifiedName cacheOnly=CACHE?            # DropDictionary
    | DROP kind=(PIPE | TASK) ifExists? job=qualifiedName name?                            # StopJob
    | STOP kind=ROUTINE LOAD FOR job=qualifiedName                                         # StopJob
    | TRUNCATE TABLE table=qualifiedName partitions=partitionClause?                       # TruncateTable
    | RECOVER TABLE table=qualifiedName                                                    # RecoverTable
    | RECOVER (DATABASE | SCHEMA) database=qualifiedName                                   # RecoverDatabase
    | ALTER (DATABASE | SCHEMA) database=qualifiedName (RENAME to=name | SET group? option*)   # AlterDatabase
    | REFRESH MATERIALIZED VIEW view=qualifiedName option*                                 # RefreshView
    | USE (database=qualifiedName | catalog=text)                                          # UseDatabase
    | SET CATALOG catalog=nameOrText                                                       # SetCatalog
    | SET settings+=setting (',' settings+=setting)*                                       # SetVariables
    | (kind=(BEGIN | COMMIT | ROLLBACK) | START kind=TRANSACTION) option*                  # Transaction
    | BACKUP catalogs=externalCatalogs? (DATABASE database=name)? SNAPSHOT snapshot=qualifiedName TO repository=name
      (ON '(' objects+=backedUp (',' objects+=backedUp)* ')')? properties?                 # Backup
    | RESTORE SNAPSHOT snapshot=qualifiedName FROM repository=name catalogs=externalCatalogs?
      (DATABASE database=name (AS alias=name)?)?
      (ON '(' objects+=backedUp (',' objects+=backedUp)* ')')? properties?                 # Restore
    ;

// The IDENTIFIERs here are plurals, or FUNCTION.
externalCatalogs
    : ALL EXTERNAL IDENTIFIER
    | EXTERNAL (CATALOG | IDENTIFIER) (group | name (AS name)? (',' (EXTERNAL (CATALOG | IDENTIFIER))? name (AS name)?)*)
    ;

backedUp
    : ALL MATERIALIZED? kind=IDENTIFIER
    | (TABLE | MATERIALIZED? (VIEW | kind=IDENTIFIER))?? table=qualifiedName partitionClause? (AS alias=name)?
    ;

setting: name?? (target=name | system=variable) '=' (value=expression | on=ON | ALL) | name nameOrText (COLLATE name)?;

// ---------------------------------------------------------------- Queries

query: bare=bareQuery | '(' inner=query ')' tail=queryTail;

// A query that does not open with a parenthesis.
bareQuery: (ctes=withClause first=queryTerm | select_=select) tail=queryTail;

queryTerm: select_=select | '(' inner=query ')';

queryTail
    : (operators+=(UNION | EXCEPT | MINUS | INTERSECT) (ALL | DISTINCT)? terms+=queryTerm)*
      order=orderBy?
      (LIMIT (offset=limitValue ',')? count=limitValue (OFFSET offset=limitValue)?)?
    ;

limitValue: NUMBER | '?' | variable;

withClause: WITH recursive=RECURSIVE? ctes+=cte (',' ctes+=cte)*;

cte: alias=name columns=nameList? AS '(' body=query ')' hint?;

select
    : SELECT (ALL | DISTINCT)? items+=selectItem (',' items+=selectItem)*
      (FROM sources=fromList pivot_=pivot?)?
      (WHERE where=expression)?
      (GROUP BY grouping=groupBy)?
      (HAVING having=expression)?
      (QUALIFY qualify=expression)?
    ;

// Aliases are optional the reluctant way (`??`): a word that can open the next clause does.
selectItem
    : (qualifier=qualifiedName '.')? star='*' ((EXCLUDE | EXCEPT) excluded=nameList)?
    | value=expression (AS? alias=nameOrText)??
    ;

// ROLLUP (...) and CUBE (...) read as calls.
groupBy
    : everything=ALL
    | GROUPING SETS '(' (totals+='(' ')' | sets+=expression) (',' (totals+='(' ')' | sets+=expression))* ')'
    | keys+=expression (',' keys+=expression)*
    ;

orderBy: ORDER BY (everything=ALL direction? | keys+=expression direction? (',' keys+=expression direction?)*);

direction: (ASC | DESC) (NULLS (FIRST | LAST))? | NULLS (FIRST | LAST);

fromList: chains+=joinChain (',' LATERAL? chains+=joinChain)*;

joinChain: first=relation joins+=join*;

join
    : ( CROSS JOIN?
      | ASOF? (INNER? | side=(LEFT | RIGHT | FULL) OUTER?) JOIN
      | (NULL AWARE)? side=(LEFT | RIGHT) filtering=(SEMI | ANTI) JOIN
      )
      hint? LATERAL? right=relation (ON on=expression | USING using=nameList)?
    ;

relation
    : table=qualifiedName
      ( arguments=call (alias=tableAlias columns=nameList?)??
      | timeTravel? partitions=partitionClause? tablets* (sample=SAMPLE sampling=propertyList?)? alias=tableAlias??
        hint? (BEFORE text)?
      )
    | ASSERT_ROWS? '(' (subquery=bareQuery | rows=valueRows | nested=fromList tail=queryTail) ')'
      (alias=tableAlias columns=nameList?)??
    | TABLE '(' table=qualifiedName arguments=call ')' (alias=tableAlias columns=nameList?)??
    | location=files (alias=tableAlias nameList?)??
    ;

tableAlias: AS? name;

timeTravel
    : FOR? (SYSTEM_TIME | TIMESTAMP | VERSION) ((AS OF | BETWEEN) expression | FROM expression TO expression | ALL)
    ;

tablets: (TABLET | TABLETS | REPLICA) ('(' literal (',' literal)* ')' | NUMBER (',' (NUMBER | '?'))* | '?' (',' '?')*);

partitionClause
    : temporary=TEMPORARY? (PARTITION | PARTITIONS)
      ( '(' names+=nameOrText (',' names+=nameOrText)* ')'
      | '(' keys+=name '=' operand (',' keys+=name '=' operand)* ')'
      | names+=nameOrText
      )
    ;

valueRows: VALUES rows+=row (',' rows+=row)*;

row: '(' values+=expression (',' values+=expression)* ')';

files: FILES settings=propertyList;

pivot
    : PIVOT '(' aggregates+=pivotItem (',' aggregates+=pivotItem)* FOR (key=name | keys=nameList)
      IN '(' values+=pivotItem (',' values+=pivotItem)* ')' ')'
    ;

pivotItem: value=expression (AS? alias=nameOrText)?;

// ---------------------------------------------------------------- Expressions

// Everything infix is an operator: BETWEEN and its AND, IS (before NULL or NOT NULL), IN (before a parenthesis),
// the arrow of a lambda or a JSON path, and the `=>` of a named argument.
expression
    : operands+=operand
      ( ( operators+=( '=' | '<=>' | '<>' | '!=' | '<' | '<=' | '>' | '>=' | '+' | '-' | '*' | '/' | '%' | '^' | '&'
                     | '&&' | '|' | '||' | '->' | '=>' | AND | OR | IS | DIV | MOD
                     | BITSHIFTLEFT | BITSHIFTRIGHT | BITSHIFTRIGHTLOGICAL )
        | NOT? operators+=(IN | BETWEEN | LIKE | RLIKE | REGEXP | MATCH | MATCH_ANY | MATCH_ALL)
        )
        operands+=operand
      )*
    ;

operand
    : prefixes+=(NOT | '!' | '-' | '+' | '~')* BINARY?
      ( constant=literal
      | special=specialForm
      | word=name
      | parentheses=parenthesized
      )
      suffixes+=suffix*
    ;

suffix
    : '.' field=name
    | DOT_IDENTIFIER
    | arguments=call
    | '[' bounds+=expression? (':' bounds+=expression?)? ']'
    | COLLATE nameOrText
    ;

// A subquery, a tuple, the list after IN, or plain grouping. In `((SELECT 1) UNION SELECT 2)` the first term
// arrives as an expression, and the rest as the tail.
parenthesized: '(' (subquery=bareQuery | values+=expression (',' values+=expression)* tail=queryTail) ')';

specialForm
    : CASE conditions+=expression? (WHEN conditions+=expression THEN results+=expression)+
      (ELSE results+=expression)? END                                                        # CaseForm
    | EXISTS '(' subquery=query ')'                                                          # ExistsForm
    | function=(IF | LEFT | RIGHT | MOD | LIKE | RLIKE | REGEXP) arguments=call              # ReservedCall
    | CONVERT '(' values+=expression ',' castType ')'                                        # OtherForm
    | INTERVAL values+=expression
      (YEAR | QUARTER | MONTH | WEEK | DAY | HOUR | MINUTE | SECOND | MILLISECOND | MICROSECOND)   # OtherForm
    | (ARRAY typeArguments)? '[' (values+=expression (',' values+=expression)*)? ']'         # OtherForm
    | MAP typeArguments?
      '{' (values+=expression ':' values+=expression (',' values+=expression ':' values+=expression)*)? '}'
                                                                                             # OtherForm
    | '{' FN values+=expression '}'                                                          # OtherForm
    | variable                                                                               # OtherForm
    ;

// CAST (x AS type) and EXTRACT (unit FROM x) are calls too, since neither word is reserved.
call
    : '(' (distinct=DISTINCT ('[' SKEW ']')? hint?? | ALL)?
      (star='*' | values+=expression (IGNORE NULLS)? (',' values+=expression)*)?
      (AS cast=castType | FROM extracted=expression)?
      order=orderBy? (SEPARATOR separator=expression)? ')'
      (IGNORE NULLS)? (FILTER '(' WHERE where=expression ')')? over=window?
    ;

castType: dataType name?;

window
    : OVER '(' hint? (PARTITION BY keys+=expression (',' keys+=expression)*)? order=orderBy?
      ((ROWS | RANGE) (BETWEEN frameBound AND frameBound | frameBound))? ')'
    ;

frameBound: CURRENT ROW | (UNBOUNDED | operand) (PRECEDING | FOLLOWING);

literal: NUMBER | STRING | '?' | '***' | BINARY_STRING | NULL | TRUE | FALSE | (DATE | DATETIME) text;

variable: '@' (system='@' (name '.')?)? target=nameOrText;

// ---------------------------------------------------------------- Small parts

ifNotExists: IF NOT EXISTS;

ifExists: IF EXISTS;

properties: PROPERTIES propertyList;

propertyList: '(' (keys+=text '=' values+=text (',' keys+=text '=' values+=text)*)? ')';

hint: '[' name (',' name)* ('|' expression)? ']';

// One word of a clause that cannot bear on lineage, with any brackets after it.
option
    : ~( '(' | ')' | '[' | ']' | '{' | '}' | '.' | DOT_IDENTIFIER | UNRECOGNIZED | AS | LIKE | KEY | STORED
       | PARTITIONED | SELECT | FROM | CREATE | ALTER | DROP | INSERT | UPDATE | DELETE | USE | SET | ADD | MODIFY
       ) (group | '.' | DOT_IDENTIFIER)*
    | BY (STORED | MODIFY | PARTITIONED)
    ;

// A range of partition values opens with `[` and closes with `)`.
group
    : ('(' | '[' | '{')
      (group | ~('(' | ')' | '[' | ']' | '{' | '}' | SELECT | UNRECOGNIZED))*
      (')' | ']' | '}')
    ;

nameList: '(' names+=name (',' names+=name)* ')';

qualifiedName: name ('.' name | DOT_IDENTIFIER)*;

// The name of a task or a load's label, which the audit log may mask.
jobName: nameOrText ('.' nameOrText | DOT_IDENTIFIER)*;

nameOrText: name | text;

text: STRING | '?' | '***';

name
    : IDENTIFIER | QUOTED_IDENTIFIER | '...'
    | AFTER | ANTI | ASOF | AWARE | BACKUP | BEFORE | BEGIN | BINARY | BLACKHOLE | CACHE | CALL | CATALOG | COLUMNS
    | COMMENT | COMMIT | CURRENT | DATA | DATABASE | DATE | DATETIME | DAY | DIALECT | DICTIONARY | END | ENGINE
    | EXCEPT | EXCLUDE | EXECUTE | EXPORT | EXTERNAL | FIELD | FILTER | FIRST | FN | FOLLOWING | FORMAT | GROUPING
    | HOUR | INTERVAL | LABEL | LAST | MAP | MATCH | MATCH_ALL | MATCH_ANY | MATERIALIZED | MICROSECOND | MILLISECOND
    | MINUS | MINUTE | MODIFY | MONTH | NAME | NEGATIVE | NULLS | OF | OFFSET | OVERWRITE | PARTITIONED | PARTITIONS
    | PATH | PIPE | PIVOT | PRECEDING | PROPERTIES | QUALIFY | QUARTER | RECOVER | RECURSIVE | REFRESH | REPLACE
    | REPLICA | RESTORE | ROLLBACK | ROLLUP | ROUTINE | ROW | SAMPLE | SCHEDULE | SCHEMA | SECOND | SEMI | SEPARATOR
    | SETS | SKEW | SNAPSHOT | START | STOP | STORED | SUBMIT | SWAP | SYSTEM_TIME | TABLET | TABLETS | TASK | TEMPORARY
    | TIMESTAMP | TRANSACTION | TRUNCATE | UNBOUNDED | VERSION | VIEW | WEEK | YEAR
    ;
