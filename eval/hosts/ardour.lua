-- Functions for the scripts that ardour_host.py runs in Ardour's headless Lua.

AudioEngine:set_backend("None (Dummy)", "", "")
local session_directory, session_name = os.getenv("HOME") .. "/session", "session"
local session, insert

function sleep_seconds(seconds)
  ARDOUR.LuaAPI.usleep(math.floor(seconds * 1e6))
end

local function add_stereo_track(track_name)
  local track = session:new_audio_track(
    2, 2, nil, 1, track_name, ARDOUR.PresentationInfo.max_order, ARDOUR.TrackMode.Normal,
    false):front()
  -- Another thread connects the track to the master. A session saved earlier exports silence.
  while not track:output():audio(1):connected() do sleep_seconds(0.02) end
  return track
end

local function insert_quell(route)
  local quell = ARDOUR.LuaAPI.new_plugin(session, "Quell", ARDOUR.PluginType.VST3, "")
  assert(not quell:isnil(), "Ardour did not find Quell")
  assert(route:add_processor_by_index(quell, 0, nil, true) == 0)
end

local function add_quell_track(track_number)
  local track = add_stereo_track("track-" .. track_number)
  insert_quell(track)
  return track:output()
end

function create_test_session(track_count)
  session = assert(create_session(session_directory, session_name, 48000))
  local outputs = {}
  for track_number = 1, track_count do outputs[track_number] = add_quell_track(track_number) end
  if track_count == 1 then return end
  for track_number, output in ipairs(outputs) do
    output:disconnect_all(nil)
    local master_port = session:master_out():input():audio(track_number - 1)
    assert(output:connect(output:audio(0), master_port:name(), nil) == 0)
  end
end

function select_track(track_number)
  insert = session:route_by_name("track-" .. track_number):nth_plugin(0):to_insert()
end

local function connect_stereo(output, input)
  for channel = 0, 1 do
    assert(output:connect(output:audio(channel), input:audio(channel):name(), nil) == 0)
  end
end

-- Ardour 7.3 omits a plugin's own latency when it aligns that plugin's sidechain, so the
-- reference arrives after its bleed. As in the manual, the reference track therefore plays into a
-- bus with the same latency, which makes Ardour play it early. The bus is muted for the export.
function add_sidechain_track()
  local output = add_stereo_track("reference"):output()
  local bus = session:new_audio_route(
    2, 2, nil, 1, "bus", ARDOUR.PresentationInfo.Flag.AudioBus,
    ARDOUR.PresentationInfo.max_order):front()
  insert_quell(bus)
  bus:gain_control():set_value(0, PBD.GroupControlDisposition.NoGroup)
  output:disconnect_all(nil)
  connect_stereo(output, bus:input())
  select_track(1)
  assert(session:route_by_name("track-1"):add_sidechain(insert))
  local input = insert:sidechain_input()
  while input:n_ports():n_audio() < 2 do
    assert(input:add_port("", nil, ARDOUR.DataType("audio")) == 0)
  end
  local map = ARDOUR.ChanMapping()
  for pin = 0, 3 do map:set(ARDOUR.DataType("audio"), pin, pin) end
  insert:set_input_map(0, map)
  connect_stereo(output, input)
  sleep_seconds(0.3)
end

function open_test_session()
  session = assert(load_session(session_directory, session_name))
  select_track(1)
end

-- Disconnects the insert's other input and output pins.
function connect_only_pin(pin)
  local map = ARDOUR.ChanMapping()
  map:set(ARDOUR.DataType("audio"), pin, pin)
  insert:set_input_map(0, map)
  insert:set_output_map(0, map)
end

local function find_parameter_index(title)
  local plugin = insert:plugin(0)
  for index = 0, plugin:parameter_count() - 1 do
    if plugin:parameter_label(index) == title then return index end
  end
  error("Quell has no parameter named " .. title)
end

-- The plugin receives the change with its next process call.
function set_parameter(title, value)
  local index = find_parameter_index(title)
  local parameter = Evoral.Parameter(ARDOUR.AutomationType.PluginAutomation, 0, index)
  local control = insert:to_automatable():automation_control(parameter, false)
  control:set_value(value, PBD.GroupControlDisposition.NoGroup)
  sleep_seconds(0.3)
  return control
end

function load_preset(label)
  local plugin = insert:plugin(0)
  local preset = assert(plugin:preset_by_label(label), "Ardour has no preset " .. label)
  assert(plugin:load_preset(preset))
  sleep_seconds(0.3)
end

function automate_parameter(title, initial_value, final_value, sample_index)
  local control = set_parameter(title, initial_value)
  local points = {
    { 0, initial_value }, { sample_index, initial_value }, { sample_index + 64, final_value },
  }
  for _, point in ipairs(points) do
    control:alist():add(Temporal.timepos_t(point[1]), point[2], false, false)
  end
  control:set_automation_state(ARDOUR.AutoState.Play)
end

function play_until(sample_index)
  session:request_roll(ARDOUR.TransportRequestSource.TRS_UI)
  while session:transport_sample() < sample_index do sleep_seconds(0.02) end
end

function stop_transport()
  session:request_stop(false, false, ARDOUR.TransportRequestSource.TRS_UI)
  sleep_seconds(0.3)
end

function print_latency()
  print("latency=" .. insert:signal_latency())
end

function save_and_close()
  assert(session:save_state("", false, false, false, false, false) == 0)
  close_session()
end
