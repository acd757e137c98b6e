-- What `raylite repl` offers, built on the few natives that natives.cpp defines.
local native = ...

local function fail(format, ...) error(format:format(...), 0) end

local function sorted_keys(map)
  local keys = {}
  for key in pairs(map) do keys[#keys + 1] = key end
  table.sort(keys, function(a, b) return tostring(a) < tostring(b) end)
  return keys
end

local function is_a(value, kind) return type(value) == "table" and (getmetatable(value) or {}).kind == kind end

local function show(value, depth)
  if type(value) == "string" and depth > 0 then return (("%q"):format(value):gsub("\\\n", "\\n")) end
  if math.type(value) == "float" then return ("%.7g"):format(value) end
  if type(value) ~= "table" or (getmetatable(value) or {}).__tostring then return tostring(value) end
  if depth > 5 then return "{...}" end
  local keys, parts = sorted_keys(value), {}
  for index = 1, math.min(#keys, 100) do
    local is_list = #keys == #value
    parts[index] = is_list and show(value[index], depth + 1)
      or tostring(keys[index]) .. " = " .. show(value[keys[index]], depth + 1)
  end
  if #keys > #parts then parts[#parts + 1] = ("... %d more"):format(#keys - #parts) end
  if depth == 0 and type(value[1]) == "table" then return table.concat(parts, "\n") end
  return "{" .. table.concat(parts, ", ") .. "}"
end

-- Futures

local function start_call(id, method, convert, ...)
  local number = native.send(id, method, native.pack(...))
  return setmetatable({}, {
    kind = "future",
    number = number,
    convert = convert,
    __tostring = function() return native.is_ready(number) and "future (ready)" or "future (waiting)" end,
    __gc = function() native.forget(number) end,
  })
end

function get(future, seconds)
  local usage = "it is get(future or list of futures [, seconds])"
  if seconds ~= nil and not math.type(seconds) then fail(usage) end
  if is_a(future, "future") then
    local meta = getmetatable(future)
    local result = native.unpack(native.wait(meta.number, seconds))
    return meta.convert and meta.convert(result) or result
  end
  if type(future) ~= "table" or getmetatable(future) then fail(usage) end
  local results, deadline = {}, seconds and native.now() + seconds
  for index, each in ipairs(future) do results[index] = get(each, deadline and deadline - native.now()) end
  return results
end

-- Classes and actors

local classes, has_builtins = {}, false

local function classes_of(id)
  local described = {}
  for _, fields in ipairs(get(start_call(id, "?"))) do
    described[fields[1]] = { name = fields[1], constructors = fields[2], methods = fields[3] }
  end
  return described
end

local function learn_classes(program)
  local catalog = native.spawn(program, "Catalog", nil, native.pack())
  local ok, described = pcall(classes_of, catalog)
  native.kill(catalog)
  if not ok then
    fail("cannot read the program's classes; does its main start with a raylite::Runtime? %s", described)
  end
  described.Catalog, described.GroupMember = nil, nil
  for name, class in pairs(described) do class.program, classes[name] = program, class end
  return sorted_keys(described)
end

local function known_classes()
  if not has_builtins then has_builtins = learn_classes(0) end
  return classes
end

local function class_named(name)
  return known_classes()[name] or fail("there is no class '%s'; %s", name, native.suggest(name, sorted_keys(classes)))
end

local function handle(id, class)
  local class_name, label = table.unpack(native.about(id))
  class = class or classes_of(id)[class_name]
  local function proxy(finish, extras)
    local function method_named(_, name)
      if extras[name] then return extras[name] end
      local signature = class.methods[name]
        or fail("%s has no method '%s'; %s", class.name, name, native.suggest(name, sorted_keys(class.methods)))
      local convert = signature:find("%-> Actor<") and function(fields) return handle(fields[1]) end
      return function(self, ...)
        if not is_a(self, "actor") then fail("call it with a colon, as in actor:%s", signature) end
        return finish(start_call(id, name, convert, ...))
      end
    end
    return setmetatable({}, {
      kind = "actor", id = id, class = class, __wire = { id }, __index = method_named,
      __tostring = function() return label end,
    })
  end
  return proxy(get, { async = proxy(function(future) return future end, {}) })
end

function spawn(what, ...)
  local options = {}
  for key, value in pairs(type(what) == "table" and what or { what }) do options[key] = value end
  if type(options[1]) ~= "string" or #options > 1 then
    fail('it is spawn("Class", ...) or spawn({"Class", option = value}, ...)')
  end
  local class = class_named(table.remove(options, 1))
  local id = native.spawn(class.program, class.name, next(options) and options, native.pack(...))
  local is_waiting = native.about(id)[3]
  if not is_waiting then
    local constructed, why = pcall(classes_of, id)
    if not constructed then
      native.kill(id)
      error(why, 0)
    end
  end
  return handle(id, class)
end

function use(path)
  if type(path) ~= "string" then fail('it is use("./program")') end
  known_classes()
  return learn_classes(native.add_program(path))
end

function kill(target)
  if not is_a(target, "actor") then fail("it is kill(actor)") end
  native.kill(getmetatable(target).id)
end

function actors() return native.unpack(native.status()).actors end
function nodes() return native.unpack(native.status()).nodes end
function jobs() return native.unpack(native.status()).jobs end

function actor(name)
  if type(name) ~= "string" then fail('it is actor("name or id")') end
  for _, info in ipairs(actors()) do
    if info.id == name then return handle(name) end
  end
  return handle(native.find(name))
end

-- Training jobs

local job_methods = {
  status = "status(): the step, loss, accuracy and learning rate",
  weights = 'weights(["name"]): the weights\' names, or one\'s statistics',
  pause = "pause(): until resume(), or until this REPL ends",
  resume = "resume()",
  set_learning_rate = "set_learning_rate(rate): replaces the schedule on all ranks from the same step",
  evaluate = "evaluate(): on the test data, now",
  checkpoint = "checkpoint(): now",
}

function job(wanted)
  if wanted ~= nil and type(wanted) ~= "string" then fail('it is job(["id"])') end
  local id = native.attach(wanted)
  local function method_named(_, name)
    local usage = job_methods[name]
      or fail("a job has no method '%s'; %s", name, native.suggest(name, sorted_keys(job_methods)))
    return function(self, argument)
      local text = name == "weights" and type(argument) == "string" and argument or nil
      local rate = name == "set_learning_rate" and math.type(argument) and argument or nil
      if not is_a(self, "job") or argument ~= (text or rate) or (name == "set_learning_rate" and not rate) then
        fail("it is job:%s", usage)
      end
      local answer = native.unpack(native.ask(id, name, text, rate))
      answer.event = nil
      if not answer.names then return answer end
      local names = {}
      for weight in answer.names:gmatch("[^\n]+") do names[#names + 1] = weight end
      return names
    end
  end
  return setmetatable({}, {
    kind = "job", class = { methods = job_methods }, __index = method_named,
    __tostring = function() return "job " .. id end,
  })
end

-- Help

local overview = [[
c = spawn("Counter", 10)      starts an actor
spawn({"Counter", name = "n", cpus = 1, gpus = 0, max_restarts = 2, detached = true, spread = true}, 10)
c:add(5)                      calls it and waits
f = c.async:add(1)            does not wait; get(f [, seconds]) does, and also takes a list
help(c), help("Counter")      lists methods with their types
actors(), nodes(), jobs()     list what is in the cluster
actor("name"), kill(c)        find and end an actor
use("./program")              makes a program's classes available to spawn
j = job(["id"])               attaches to a training job; see help(j)
Classes: ]]

function help(topic)
  if topic == nil then return print(overview .. table.concat(sorted_keys(known_classes()), ", ")) end
  local class = type(topic) == "string" and class_named(topic) or (getmetatable(topic) or {}).class
  if not class then fail('it is help(), help(actor or job) or help("Class")') end
  for _, constructor in ipairs(class.constructors or {}) do print(constructor) end
  for _, name in ipairs(sorted_keys(class.methods)) do print("  " .. class.methods[name]) end
end

-- What the prompt calls

local prompt = {}

local function explain(problem)
  local message = show(problem, 0):gsub("^input:%d+: ", "")
  local unknown = message:match("a nil value %(global '([%w_]+)'%)")
  if not unknown then return message end
  local hint = native.suggest(unknown, sorted_keys(_G))
  return ("'%s' is not defined; %s"):format(unknown, hint:find("^did you mean") and hint or "try help()")
end

-- Returns whether the code is unfinished, and its error if it had one.
function prompt.evaluate(code)
  local chunk, problem = load("return " .. code, "=input")
  if not chunk then chunk, problem = load(code, "=input") end
  if not chunk then return { problem:find("<eof>$") ~= nil, explain(problem) } end
  local results = table.pack(pcall(chunk))
  if not results[1] then return { false, explain(results[2]) } end
  local shown = {}
  for index = 2, results.n do shown[#shown + 1] = show(results[index], 0) end
  if results.n > 2 or results[2] ~= nil then print(table.concat(shown, "\t")) end
  return { false, "" }
end

function prompt.run_file(path)
  local function locate(problem)
    local message = explain(problem)
    for level = 2, 50 do
      local frame = debug.getinfo(level, "Sl")
      if frame and frame.source == "@" .. path and not message:find(frame.short_src, 1, true) then
        return ("%s:%d: %s"):format(frame.short_src, frame.currentline, message)
      end
    end
    return message
  end
  local ok, problem = xpcall(dofile, locate, path)
  return ok and "" or problem
end

local function candidates_for(line)
  local call, quoted = line:match("([%w_]+)%s*[({]%s*{?%s*[\"']([^\"']*)$")
  if call == "spawn" or call == "help" then return quoted, sorted_keys(known_classes()) end
  if call == "actor" or call == "job" then
    local names = {}
    for _, info in ipairs(call == "job" and jobs() or actors()) do names[#names + 1] = info.name or info.id end
    return quoted, names
  end
  local owner, separator, word = line:gsub("%.async:", ":"):match("([%w_]+)([.:])([%w_]*)$")
  if not owner then return line:match("[%w_]*$"), sorted_keys(_G) end
  local value = _G[owner]
  local class = (getmetatable(value) or {}).class
  if class then return word, separator == ":" and sorted_keys(class.methods) or { "async" } end
  return word, type(value) == "table" and sorted_keys(value) or {}
end

function prompt.complete(line)
  local word, candidates = candidates_for(line)
  local matches = {}
  for _, candidate in ipairs(candidates) do
    if type(candidate) == "string" and candidate:sub(1, #word) == word then matches[#matches + 1] = candidate end
  end
  return { word, matches }
end

return prompt
