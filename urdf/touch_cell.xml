<!-- The cell of the touch demo: a made-up six-axis arm with a force sensor and a peg, a tilted board, and a socket. -->
<mujoco model="touch_cell">
  <option timestep="0.002" integrator="implicitfast"/>
  <default>
    <geom density="300" friction="0.3 0 0" solref="0.02 1" rgba="0.8 0.8 0.82 1"/>
    <joint axis="0 1 0" range="-170 170" armature="0.1"/>
    <position kp="2000" kv="50"/>
    <default class="wall">
      <geom type="box" size="0.01 0.0125 0.025" pos="0.0201 0 -0.025" rgba="0.35 0.5 0.7 1"/>
    </default>
  </default>

  <worldbody>
    <body name="pedestal">
      <geom type="cylinder" size="0.07" fromto="0 0 0 0 0 0.1" rgba="0.3 0.3 0.33 1"/>
      <!-- The drives carry the arm's weight, as a real arm's do. -->
      <body name="turret" pos="0 0 0.2" gravcomp="1">
        <joint name="waist" axis="0 0 1"/>
        <geom type="capsule" size="0.055" fromto="0 0 -0.04 0 0 0"/>
        <body name="upper_arm" gravcomp="1">
          <joint name="shoulder" range="-100 100"/>
          <geom type="capsule" size="0.04" fromto="0 0 0 0 0 0.35"/>
          <body name="forearm" pos="0 0 0.35" gravcomp="1">
            <joint name="elbow" range="-145 145"/>
            <geom type="capsule" size="0.035" fromto="0 0 0 0 0 0.15"/>
            <body name="sleeve" pos="0 0 0.15" gravcomp="1">
              <joint name="forearm_roll" axis="0 0 1"/>
              <geom type="capsule" size="0.03" fromto="0 0 0 0 0 0.2"/>
              <body name="wrist" pos="0 0 0.2" gravcomp="1">
                <joint name="wrist_pitch" range="-120 120"/>
                <geom type="capsule" size="0.028" fromto="0 0 0 0 0 0.05"/>
                <body name="flange" pos="0 0 0.08" gravcomp="1">
                  <joint name="wrist_roll" axis="0 0 1"/>
                  <geom type="cylinder" size="0.03" fromto="0 0 0 0 0 0.02" rgba="0.3 0.3 0.33 1"/>
                  <body name="peg" pos="0 0 0.02" gravcomp="1">
                    <site name="sensor"/>
                    <geom type="capsule" size="0.01" fromto="0 0 0.01 0 0 0.09" mass="0.2" rgba="0.85 0.55 0.15 1"/>
                    <site name="tip" pos="0 0 0.1"/>
                  </body>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>

    <body name="board" pos="0.42 -0.1 0.09" euler="10 0 0">
      <geom type="box" size="0.1 0.11 0.01" rgba="0.75 0.62 0.45 1"/>
      <geom type="box" size="0.04 0.04 0.04" pos="0 0 -0.05" rgba="0.3 0.3 0.33 1"/>
    </body>

    <!-- Its origin is the mouth of the hole, which leaves the peg 0.1 mm to each side. -->
    <body name="socket" pos="0.42 0.15 0.1" childclass="wall">
      <geom/>
      <frame euler="0 0 45"><geom/></frame>
      <frame euler="0 0 90"><geom/></frame>
      <frame euler="0 0 135"><geom/></frame>
      <frame euler="0 0 180"><geom/></frame>
      <frame euler="0 0 225"><geom/></frame>
      <frame euler="0 0 270"><geom/></frame>
      <frame euler="0 0 315"><geom/></frame>
      <geom size="0.04 0.04 0.025" pos="0 0 -0.075" rgba="0.3 0.3 0.33 1"/>
    </body>
  </worldbody>

  <actuator>
    <position joint="waist"/>
    <position joint="shoulder"/>
    <position joint="elbow"/>
    <position joint="forearm_roll"/>
    <position joint="wrist_pitch"/>
    <position joint="wrist_roll"/>
  </actuator>

  <sensor>
    <force site="sensor"/>
    <torque site="sensor"/>
  </sensor>

  <keyframe>
    <key name="home" qpos="0 0.45 1.65 0 1.0416 0"/>
  </keyframe>
</mujoco>
